// Triggers at the entries of functions, and the calls that --only-in counts. All of this needs the engine lock.
//
// Such a call ends when control reaches its return address with the right rsp, or when rsp is loaded with something
// above its frame. Nothing is inserted anywhere else, and calls inside it never leave the cache.
#pragma once

#include "measure/regions/places.h"

void calls_read_triggers(void);
// Says which entries should leave the cache, after any event.
void calls_arm(Thread *thread);

// For the start of a block.
void calls_emit_tests(Assembler *a);
// Go around an instruction that loads rsp.
void calls_emit_before_switch(Emitter *e);
void calls_emit_after_switch(Emitter *e);

// Whether a load of rsp has left the call that is open.
bool calls_is_above(const RegionState *state, TargetAddress rsp);
// Ends or resumes a call, if rip is at such a place and that is due.
void calls_poll(Thread *thread, uint32_t place);
// Raises the events of a function's entry. Returns whether there were any.
bool calls_enter(Thread *thread, uint32_t matched);
