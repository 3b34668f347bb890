// The steps of a survey.
#pragma once

#include "select/compiled.h"
#include "select/survey.h"

// Sets each candidate's `is_main`, `is_listed` and `matched`, but for instructions.
void match_names(Survey *survey);
// The first pattern of --instruction-exclude that matches, or NULL.
const char *match_instructions(Survey *survey, const Candidate *candidate);
// Sets the verdicts, `selected` and `reason`.
void decide(Survey *survey, Candidate *candidate);

// The rules that read every function's code leave the system's libraries alone.
static inline bool survey_is_own_code(const Survey *survey) {
  return survey->is_main_executable || !binary_path_is_system(binary_path(survey->binary));
}
