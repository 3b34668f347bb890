// Rules that name known leaks: census's own patterns, LeakSanitizer's `leak:` lines and Valgrind's blocks.
#pragma once

#include "base/pattern.h"
#include "profile/paths.h"
#include "query/table.h"

typedef enum {
  STEP_PATTERN,   // a function, module or source file, as for --focus
  STEP_ANY_NAME,  // the same by a glob
  STEP_FUNCTION,  // these three are globs too
  STEP_MODULE,
  STEP_SOURCE,  // FILE or FILE:LINE
  STEP_GAP,     // any number of frames
} StepKind;

// What one frame must be.
typedef struct {
  StepKind kind;
  const char *glob;
  Pattern *pattern;
} SuppressionStep;

// Its steps go from the allocator outwards, and need not reach the end of the path.
typedef struct {
  const char *origin;  // FILE:LINE
  size_t first_step, step_count;
} SuppressionRule;

// A zeroed one has no rules.
typedef struct {
  VECTOR(SuppressionRule) rules;
  VECTOR(SuppressionStep) steps;
  Arena arena;
} Suppressions;

// Adds a file's rules. Free the suppressions either way.
bool suppressions_read(Suppressions *suppressions, const char *path, Error *err);
void suppressions_free(Suppressions *suppressions);

// A flag for each node whose lost blocks are suppressed; the caller frees the result. Notes the rules that match none.
bool *suppressions_apply(const Suppressions *suppressions, const Profile *profile, const Paths *paths, Table *table);
