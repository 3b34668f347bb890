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
