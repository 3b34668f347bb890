// Finds out about a function's code as the rules ask.
#include "select/survey.h"
#include "select/compiled.h"
#include "x86/decode.h"

const FlowGraph *survey_graph(Survey *survey, const Candidate *candidate) {
  if (!survey->reader) survey->reader = flow_reader_new(survey->binary);
  if (survey->graph_of != candidate->function) flow_recover(survey->reader, candidate->function, &survey->graph);
  survey->graph_of = candidate->function;
  return &survey->graph;
}

static int compare_to_candidate(const void *function, const void *candidate) {
  const Function *other = ((const Candidate *)candidate)->function;
  return ((const Function *)function > other) - ((const Function *)function < other);
}

Candidate *survey_candidate_of(Survey *survey, const Function *function) {
  const Function *parent = binary_function_parent(survey->binary, function);
  return bsearch(parent ? parent : function, survey->candidates.items, survey->candidates.count, sizeof(Candidate),
                 compare_to_candidate);
}

// A jump into the middle of another function, or a fall into its start, makes the two share code.
static void note_overlap(Survey *survey, Candidate *candidate, const FlowBlock *block, const Function *target) {
  bool falls_in =
      block->target == block->address + block->size && block->flow != FLOW_JUMP && !flow_is_call(block->flow);
  if (candidate->function->flags & FUNCTION_COLD || (block->target == target->address && !falls_in)) return;
  Candidate *other = survey_candidate_of(survey, target);
  if (other && other->function->kind != FUNCTION_UNCLAIMED)
    candidate->facts.intrudes = candidate->overlaps = other->overlaps = true;
}

const Facts *survey_facts(Survey *survey, Candidate *candidate) {
  Facts *facts = &candidate->facts;
  if (candidate->has_facts) return facts;
  candidate->has_facts = true;
  const FlowGraph *graph = survey_graph(survey, candidate);
  *facts = (Facts){graph->size, graph->instruction_count, (uint32_t)graph->blocks.count,
                   .loops = (uint32_t)graph->loops.count};
  VECTOR_EACH(loop, &graph->loops) facts->outer_loops += loop->depth == 1;
  bool wants_callees = survey->rules->matchers[PATTERNS_CALLER_INCLUDE].count;
  VECTOR(const Names *) callees = {0};
  VECTOR_EACH(block, &graph->blocks) {
    facts->has_indirect_call |= block->flow == FLOW_INDIRECT_CALL && !block->target && !block->import;
    facts->has_tail_call |= block->flags & BLOCK_LEAVES && block->flow != FLOW_RETURN;
    const Function *target = block->target ? binary_function_at(survey->binary, block->target) : NULL;
    if (target) note_overlap(survey, candidate, block, target);
    if (wants_callees && (target || block->import))
      VECTOR_PUSH(&callees, target ? binary_function_names(survey->binary, target) : block->import);
  }
  facts->callees = arena_copy(&survey->arena, callees.items, callees.count * sizeof(const Names *));
  facts->callee_count = callees.count;
  VECTOR_FREE(&callees);
  return facts;
}

bool survey_overlaps(Survey *survey, const Candidate *candidate) {
  if (!survey->has_overlaps) VECTOR_EACH(other, &survey->candidates) survey_facts(survey, other);
  survey->has_overlaps = true;
  return candidate->overlaps;
}

const char *survey_label(Survey *survey, Candidate *candidate) {
  if (!survey->rules->label) return binary_function_names(survey->binary, candidate->function)->name;
  if (!candidate->label)
    candidate->label = binary_function_label(survey->binary, candidate->function, survey->rules->label, &survey->arena);
  return candidate->label;
}

const char *survey_signature(Survey *survey, const Candidate *candidate) {
  return binary_function_label(survey->binary, candidate->function, LABEL_RETURN | LABEL_ARGS, &survey->arena);
}
