// Who has the next turn, and for how long. Only the holder of the turn calls these.
//
// A turn in which a waiting thread tries again in vain leaves no trace. So the order is the same however often that
// happens, which depends on real time.
#pragma once

#include "engine/steady/schedule/runners.h"

// Puts the thread at the back of the queue.
void order_queue(Runner *runner);
// Lets those who are waiting hear of the changes so far.
void order_spread_changes(void);

// First those who are called, then their caller, then the lowest ticket that has a reason to run. NULL if all wait.
Runner *order_choose(void);
// When all wait: lets real time pass for a moment, and moves the clock on once it has come to the next deadline.
void order_idle(Runner *holder, uint32_t bell);

// The thread is about to run the program's code again. Returns when its turn is to end.
uint64_t order_begin_turn(Thread *thread);
// The same for a turn that has begun, and that something due at `due_ns` may cut short.
uint64_t order_shorten_turn(Thread *thread, uint64_t due_ns);
