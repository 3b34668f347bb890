// Finds, for each binary that the run asks about, the functions that the patterns of triggers match.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/pattern.h"
#include "base/vector.h"
#include "launch/answers.h"
#include "launch/harness_hooks.h"
#include "raw/regions.h"
#include "select/survey.h"

typedef struct {
  Pattern *pattern;
  bool is_name;  // some binary has a function of exactly this name, or imports one
  bool has_matched;
} TriggerPattern;

// As Valgrind's options have them.
typedef struct {
  const char *text, *glob;  // as typed, and for fnmatch
  RawAction action;
  bool has_matched;
} TriggerGlob;
typedef VECTOR(TriggerGlob) TriggerGlobs;

// Start with a zeroed one, set `where`, and add patterns: their order is that of RawTriggerFunction's bits.
typedef struct {
  BinaryOptions where;
  VECTOR(TriggerPattern) patterns;
  TriggerGlobs globs;          // for plan.stand_in, in their place
  VECTOR(const char *) names;  // of the functions that the globs have matched, by RawTriggerFunction.number
  HarnessKind harness;         // whose hooks take the place of the patterns
  bool has_harness;            // a binary had its essential function
  Answers answers;
  Arena arena;
} TriggerFunctions;

// Its context is a TriggerFunctions.
MailboxAnswerer trigger_functions_answer;
void trigger_functions_free(TriggerFunctions *functions);
