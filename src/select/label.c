// Writes a function's name with its result, parameters, file and line.
#include <string.h>

#include "binary/signature.h"
#include "select/steps.h"

static const char *write_label(Survey *survey, const Function *function, unsigned parts) {
  const Names *names = binary_function_names(survey->binary, function);
  const Signature *signature = parts & (LABEL_RETURN | LABEL_ARGS) ? binary_signature(survey->binary, function) : NULL;
  const char *result = signature && parts & LABEL_RETURN ? signature->return_type : "";
  const char *name = !signature && parts & LABEL_ARGS ? names->full_name : names->name;
  SourcePosition position = {0};
  if (parts & (LABEL_FILE | LABEL_LINE)) position = binary_function_position(survey->binary, function);
  const char *file = position.file && parts & LABEL_FILE ? basename(position.file) : "";
  char *place = position.line && parts & LABEL_LINE
                    ? memory_format(" [%s%s%u]", file, file[0] ? ":" : "", position.line)
                    : memory_format(file[0] ? " [%s]" : "%s", file);
  bool needs_space = result[0] && !strchr("*&", result[strlen(result) - 1]);
  char *text = memory_format("%s%s%s%s%s", result, needs_space ? " " : "", name,
                             signature && parts & LABEL_ARGS ? signature->parameter_types : "", place);
  const char *label = arena_string(&survey->arena, text);
  free(text);
  free(place);
  return label;
}

const char *survey_label(Survey *survey, Candidate *candidate) {
  if (!survey->rules->label) return binary_function_names(survey->binary, candidate->function)->name;
  if (!candidate->label) candidate->label = write_label(survey, candidate->function, survey->rules->label);
  return candidate->label;
}

const char *survey_signature(Survey *survey, const Candidate *candidate) {
  return write_label(survey, candidate->function, LABEL_RETURN | LABEL_ARGS);
}
