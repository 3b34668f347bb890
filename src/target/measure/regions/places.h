// The places in the target's code where a trigger may be due, and the tests that are inserted there.
// All of this needs the engine lock.
#pragma once

#include "engine/measure.h"
#include "measure/regions/state.h"

// A note's bits, below the engine's own. The same, as a cut's detail, say why a test left the cache.
enum {
  PLACE_FUNCTION = (1 << RAW_MAX_FUNCTION_TRIGGERS) - 1,  // as in RawTriggerFunction
  PLACE_RETURN = 1 << RAW_MAX_FUNCTION_TRIGGERS,          // a call of an --only-in function returns here
  PLACE_STACK = PLACE_RETURN << 1,                        // rsp has just been loaded
};

#define REGION_FIELD(field) at_gs(offsetof(Thread, region_words) + offsetof(RegionState, field))

// Makes a block start at the address, with the test for this kind of place.
void places_add(TargetAddress address, uint32_t kind);
// RawTriggerFunction.number, for a PLACE_FUNCTION.
uint32_t places_function_number(TargetAddress entry);
uint32_t places_note(const CodeSpan *span, Located instruction);

// Ends what exit_test_begin began.
void places_end_test(Assembler *a, Condition condition, uint16_t place);
