// Lists a binary's functions, and takes them through the steps of a survey.
#include "select/steps.h"
#include "select/patchable.h"

static bool is_candidate(Binary *binary, const Function *function) {
  return function->kind != FUNCTION_PLT && !(function->flags & FUNCTION_UNUSED) &&
         !binary_function_parent(binary, function);
}

Survey *survey_new(Rules *rules, Binary *binary, bool is_main_executable, bool is_thorough) {
  Survey *survey = memory_zeroed(1, sizeof *survey);
  *survey = (Survey){rules, binary, is_main_executable, .is_thorough = is_thorough};
  size_t count;
  const Function *functions = binary_functions(binary, &count);
  for (const Function *function = functions; function < functions + count; function++)
    if (is_candidate(binary, function))
      VECTOR_PUSH(&survey->candidates, (Candidate){function, .overlaps = function->flags & FUNCTION_OVERLAPS});
  match_names(survey);
  VECTOR_EACH(candidate, &survey->candidates) {
    decide(survey, candidate);
    survey->selected_count += candidate->selected;
  }
  return survey;
}

void survey_free(Survey *survey) {
  if (!survey) return;
  patchable_free(survey);
  flow_reader_free(survey->reader);
  flow_graph_free(&survey->graph);
  VECTOR_FREE(&survey->candidates);
  arena_free(&survey->arena);
  free(survey);
}
