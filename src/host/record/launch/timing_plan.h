// Turns a survey into the plan that a timed process gets: see raw/mailbox.h.
#pragma once

#include "launch/mailbox.h"
#include "raw/times.h"
#include "select/survey.h"

typedef struct {
  bool arguments, loops, blocks;
} TimingParts;

// The bytes are kept in the arena. Sets `warning`, and else empties it, when some of what is wanted cannot be done.
PlanBytes timing_plan_make(Survey *survey, TimingParts parts, Arena *arena, Error *warning);
