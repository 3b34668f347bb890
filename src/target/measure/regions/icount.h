// Triggers at a count of a thread's instructions. All of this needs the engine lock.
#pragma once

#include "measure/regions/state.h"

// Returns false if there is no such trigger. `settle` is called after each of their events.
bool icount_start(void (*settle)(Thread *));
void icount_begin_thread(Thread *thread);
// Sets the budget, after any event.
void icount_schedule(Thread *thread);
