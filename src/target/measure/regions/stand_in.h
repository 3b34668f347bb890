// Valgrind's rules for what is counted, which replace the triggers with plan.stand_in. All of this needs the engine
// lock.
//
// A thread is counted while its process is instrumented and it collects. It stays in one region until a dump or a zero,
// however often those two change. Calls of the functions that have actions nest, and each one flips collection.
#pragma once

#include "engine/measure.h"
#include "measure/regions/state.h"

// Returns the model of the machine. It inserts no code while instrumentation is off, so each start and stop has
// everything translated again, as in Valgrind.
const Measure *stand_in_gate(const Measure *machine_model);

// For a new thread, a child of fork, and the thread that has made an exec.
void stand_in_begin_thread(Thread *thread);
void stand_in_instrument(Thread *thread, bool is_on);
// Ends the calls that the thread has left, and begins that of the function at rip. Returns whether it began one.
bool stand_in_reach(Thread *thread, uint32_t place);
