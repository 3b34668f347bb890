// Knows each harness of benchmarks by its file, and finds the functions that the engine follows. See raw/harness.h.
#pragma once

#include "binary/binary.h"
#include "raw/harness.h"

// CodSpeed's forks of the others make callgrind's requests, so they need no hooks.
typedef enum {
  HARNESS_NONE,
  HARNESS_CODSPEED,
  HARNESS_GOOGLE,
  HARNESS_GO,
  HARNESS_CRITERION,
  HARNESS_COUNT
} HarnessKind;

// By texts that are left in a stripped program too. HARNESS_NONE if it cannot be read.
HarnessKind harness_of_program(const char *path);

RawHook harness_hook_of(HarnessKind harness, Binary *binary, const Function *function);
// Whether a harness cannot be followed without a function that has this hook.
static inline bool hook_is_essential(RawHook hook) {
  return hook == RAW_HOOK_GOOGLE_BEGIN || hook == RAW_HOOK_GO_RUN || hook == RAW_HOOK_CRITERION_ITER;
}
