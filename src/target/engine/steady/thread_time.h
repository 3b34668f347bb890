// Each thread has a time of its own. Whenever it looks, it first catches up with the latest that any thread of the run
// has reached, so no clock goes backwards between threads or processes.
#pragma once

#include <time.h>

#include "engine/process.h"

enum { NS_PER_US = 1000, NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000 };

// These three need the engine lock.
void clocks_begin_process(Thread *thread, uint64_t cpu_ns);
void clocks_end_thread(Thread *thread);
uint64_t clocks_process_ns(const Process *process);

// Nanoseconds from the run's start.
uint64_t clocks_now(Thread *thread);
// The thread has waited until then.
void clocks_reach(Thread *thread, uint64_t time_ns);
// Its CPU time. Another thread's is read as it runs, and may be slightly off.
uint64_t clocks_thread_ns(const Thread *thread);

// Reads the kernel's own clock.
uint64_t clocks_real_ns(clockid_t clock);
