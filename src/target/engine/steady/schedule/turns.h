// The turn: only the thread that has it runs the program's code. The others sleep, and wake now and then to see that
// its holder is not dead, stopped or stuck.
//
// Where the schedule cannot go on it is abandoned, and each thread runs as with --parallel from its next turn on.
#pragma once

#include "engine/steady/schedule/runners.h"

// Starts the schedule with this thread, unless the run has had one. Returns whether the thread is in it.
bool turns_start(Thread *thread);
// Makes this address space's code end turns. Needs the engine lock.
void turns_prepare_code(void);
void turns_abandon(void);

// False too if the schedule is abandoned.
bool turns_holds(const Runner *runner);
// Hands the turn straight to another, if `from` has it.
void turns_give(const Runner *from, Runner *to);

// Lets others run until the thread is chosen again, by the state that the caller has given it. It need not have the
// turn. Returns false if the schedule is abandoned.
bool turns_pass(Thread *thread);
// The same, but only those who are called have the turn meanwhile.
bool turns_call_roll(Thread *thread);
// Gives the turn up without waiting for another.
void turns_leave(Thread *thread, RunnerState state);

// The thread has been chosen, and is about to run the program's code.
void turns_begin(Thread *thread);
// Moves the time on, and sets the budget for the rest of the turn.
void turns_charge(Thread *thread, uint64_t span_ns);
