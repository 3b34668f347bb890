// How a run follows a harness of benchmarks, to count one lap of the one benchmark that the harness was told to run.
//
// Such a run has one trigger, of kind RAW_TRIGGER_HARNESS. The answers about RAW_TOPIC_TRIGGERS then give a RawHook for
// each function. The lap is a named region, whose entries are its laps; one with no entries is void.
#pragma once

#include "base/map.h"

// CodSpeed's forks of the others make callgrind's requests, so they need no hooks.
typedef enum {
  HARNESS_NONE,
  HARNESS_CODSPEED,
  HARNESS_GOOGLE,
  HARNESS_GO,
  HARNESS_CRITERION,
  HARNESS_COUNT
} HarnessKind;

// HARNESS_NONE if it cannot be read.
HarnessKind harness_of_program(const char *path);

// With plan.bench and no such trigger, a program of a harness does not run. The shell script that this variable names
// runs in its place, with the same words.
#define RAW_RUNNER_VARIABLE "CENSUS_BENCH_RUNNER"

typedef enum {
  RAW_HOOK_NONE,
  RAW_HOOK_MALLOC,   // glibc's, which the engine calls
  RAW_HOOK_PREPARE,  // the harness is about to allocate what it will free between the runs
  RAW_HOOK_SET_UP,   // the benchmark's own code is about to run

  // The trigger's value is the number of the run of the benchmark's function to count, from 1.
  RAW_HOOK_GOOGLE_BEGIN,
  RAW_HOOK_GOOGLE_PAUSE,
  RAW_HOOK_GOOGLE_RESUME,
  RAW_HOOK_GOOGLE_END,

  // The value is raw_go_name of the benchmark, and in its high half that of the function which it is in.
  RAW_HOOK_GO_RUN,
  RAW_HOOK_GO_START,
  RAW_HOOK_GO_STOP,
  RAW_HOOK_GO_RESET,
  RAW_HOOK_GO_CHOOSE,
  RAW_HOOK_GO_SEED,
  RAW_HOOK_GO_MONITOR,
  RAW_HOOK_GO_PREEMPT,

  RAW_HOOK_CRITERION_ITER,
  RAW_HOOK_CRITERION_NOW,
  RAW_HOOK_CRITERION_ELAPSED,
  RAW_HOOK_CRITERION_CLOCK,  // either of those, where they were inlined

  RAW_HOOK_RETURN,  // the engine's own: one of the above may return here
} RawHook;

static inline uint64_t raw_go_name(const char *name, size_t length) { return (uint32_t)hash_bytes(name, length); }

// A harness does more laps until enough time has passed. So the clocks jump by this much in the first one.
enum { RAW_HARNESS_JUMP_SECONDS = 5 };
