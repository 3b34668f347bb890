// The program's clocks. An instruction takes a nanosecond, and a wait that runs out takes just what was asked.
//
// Each thread has a time of its own. Whenever it looks, it first catches up with the latest that any thread of the run
// has reached, so no clock goes backwards between threads or processes.
#pragma once

#include <time.h>

#include "engine/linux/syscall.h"

// Spans and readings saturate here, so that a few can be added.
#define CLOCKS_MAX_NS ((uint64_t)1 << 62)

enum { NS_PER_US = 1000, NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000 };

// These three need the engine lock.
void clocks_begin_process(Thread *thread, uint64_t cpu_ns);
void clocks_end_thread(Thread *thread);
uint64_t clocks_process_ns(const Process *process);

// Nanoseconds from the run's start.
uint64_t clocks_now(Thread *thread);
// The thread has waited until then.
void clocks_reach(Thread *thread, uint64_t time_ns);
// Reads one of the kernel's clocks as the program sees it. False for one that the engine does not keep.
bool clocks_read(Thread *thread, clockid_t clock, uint64_t *ns);
// For rdtsc.
uint64_t clocks_read_ticks(Thread *thread);

// Reads the kernel's own clock.
uint64_t clocks_real_ns(clockid_t clock);

// `fraction` is in units of `unit_ns`. False if the kernel would refuse the time.
bool clocks_join(int64_t seconds, int64_t fraction, uint64_t unit_ns, uint64_t *ns);
struct timespec clocks_split(uint64_t ns);

SyscallHandler clocks_gettime, clocks_getres, clocks_gettimeofday, clocks_time, clocks_times, clocks_getrusage,
    clocks_sysinfo;
