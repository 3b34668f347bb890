// Timers under the schedule. The kernel's timer stays unset while the engine *holds* it, and is set to fire at once
// when the program's clock says that it is due. Any thread of its process does that, at the start of a turn.
#pragma once

#include "engine/linux/syscall.h"

// Tells the schedule when the next is due, after any change. Needs the engine lock.
void firing_plan(Thread *thread);
// Fires those that are due. Returns true if there were any, and the process's threads are now called.
bool firing_run(Thread *thread);

// For as long as the process may have no thread to fire them, its timers run in real time, and late by
// `slack_ns`.
void firing_lend(Thread *thread, uint64_t slack_ns);
void firing_take_back(Thread *thread);
// Leaves all its timers to the kernel. Needs the engine lock.
void firing_give_up(Thread *thread);

// For the calls that close descriptors: a copy of a timer's may live on.
SyscallHandler firing_close;
