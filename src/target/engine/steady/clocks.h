// The program's clocks. An instruction takes a nanosecond, and a wait that runs out takes just what was asked.
#pragma once

#include <time.h>

#include "engine/linux/syscall.h"
#include "engine/steady/thread_time.h"

enum { NS_PER_TICK = 10000000 };

// How the kernel encodes the CPU clock of a given process or thread.
enum { CPU_CLOCK_BITS = 3, CPU_CLOCK_OF_THREAD = 4, CPU_CLOCK_KIND = 3, CLOCK_OF_DESCRIPTOR = 3 };

// The run starts at 2030-01-01 00:00 UTC, so that no file seems to come from the future, and this long after boot.
static const uint64_t START_DATE_NS = 1893456000 * (uint64_t)NS_PER_SECOND;
static const uint64_t START_UPTIME_NS = 1000 * (uint64_t)NS_PER_SECOND;

// Spans and readings saturate here, so that a few can be added.
#define CLOCKS_MAX_NS ((uint64_t)1 << 62)

// Reads one of the kernel's clocks as the program sees it. False for one that the engine does not keep.
bool clocks_read(Thread *thread, clockid_t clock, uint64_t *ns);
// For rdtsc.
uint64_t clocks_read_ticks(Thread *thread);

// `fraction` is in units of `unit_ns`. False if the kernel would refuse the time.
bool clocks_join(int64_t seconds, int64_t fraction, uint64_t unit_ns, uint64_t *ns);
struct timespec clocks_split(uint64_t ns);

SyscallHandler clocks_gettime, clocks_getres, clocks_gettimeofday, clocks_time, clocks_times, clocks_getrusage,
    clocks_sysinfo;
