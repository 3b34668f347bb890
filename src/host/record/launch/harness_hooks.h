// Finds the functions of a harness that the engine follows. See raw/harness.h.
#pragma once

#include "binary/binary.h"
#include "raw/harness.h"

// Whether a program that holds all of its harness lacks the functions to follow. False if it cannot be read.
bool harness_lacks_hooks(HarnessKind harness, const char *program, const BinaryOptions *where);
RawHook harness_hook_of(HarnessKind harness, Binary *binary, const Function *function);
// Whether a harness cannot be followed without a function that has this hook.
static inline bool hook_is_essential(RawHook hook) {
  return hook == RAW_HOOK_GOOGLE_BEGIN || hook == RAW_HOOK_GO_RUN || hook == RAW_HOOK_CRITERION_ITER;
}
