// A program that has benchmarks, and what census must know of its harness.
#pragma once

#include "base/option.h"
#include "base/text.h"
#include "launch/harness_hooks.h"

// Its texts belong to the workshop.
typedef struct {
  Words command;
  Words environment;
  const char *folder;  // to run it in; or NULL
  const char *name;    // goes before its benchmarks' names; or NULL
  bool may_be_whole;   // if it has no benchmarks, it is one
} Suite;

typedef VECTOR(Suite) Suites;

// A folder for the files of one `census bench`, and the memory for its texts.
typedef struct {
  char *folder;
  const char *output, *errors;  // the files that each command prints to
  Arena arena;
} Workshop;

typedef enum { ENDING_MEASURED, ENDING_SKIPPED, ENDING_FAILED } Ending;

typedef struct {
  const char *name;
  const char *remedy;  // if its functions have no symbols
  // Adds the names of the benchmarks that the suite's own arguments choose.
  bool (*list)(Workshop *shop, const Suite *suite, Words *names, Error *err);
  // Changes a copy of the suite so that it runs one of them twice, for one lap each time. Returns the trigger's value.
  uint64_t (*choose)(Workshop *shop, const Words *names, size_t index, Suite *suite);
  // Sets `why` unless the harness has no complaint of the run that just ended. May be NULL.
  Ending (*judge)(const Workshop *shop, Error *why);
} Harness;

extern const Harness google_harness, go_harness, criterion_harness;
