// Records the benchmarks of suites, and joins the recordings into one profile.
//
// Each benchmark of a harness is a recording of its own. So it starts from the same addresses, clocks and random bytes
// whatever else the suite has, and a crash costs no other result.
#pragma once

#include "base/map.h"
#include "cli/bench/suite.h"
#include "cli/commands/record.h"

// Start with a zeroed one, and set the first two members.
typedef struct {
  Workshop *shop;
  const RecordSettings *settings;
  Words parts;  // the profiles so far
  VECTOR(ProfileRegion) failures;
  Words warnings;
  Map names;  // how often each was given
} Results;

// A benchmark that fails is told of at once, and kept among the results. This fails only if census does.
bool results_measure(Results *results, const Suite *suite, Error *err);
// The caller frees the result. On failure, sets err and returns NULL.
Profile *results_join(Results *results, const Words *command, Error *err);
void results_free(Results *results);
