// Counts one lap of a benchmark, between the calls with which its harness starts and stops the timer. The harness's own
// functions are left out. See raw/harness.h. All of this needs the engine lock.
#pragma once

#include "measure/regions/state.h"

static inline bool follows_harness(void) { return regions_have_trigger(RAW_TRIGGER_HARNESS, RAW_ROLE_START); }

// For a new program, before its first instruction. Does not return if `census bench` is to start that by itself.
void harness_hand_over(const Thread *thread);
// The note for a place that has this RawHook, which may be none.
uint32_t harness_note(TargetAddress address, uint32_t hook);
// The thread is at such a place. It may be sent elsewhere first.
void harness_reach(Thread *thread, uint32_t hook);
