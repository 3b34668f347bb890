// How census-engine is started, by `record` and again at every exec.
//
// The engine gets the program's own arguments, so that /proc/PID/cmdline is right from the start. Its environment holds
// the request, then each of the program's variables behind a prefix that hides it from the engine's own C library.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A resource limit as the program believes it to be, once it has set it.
typedef struct {
  bool set;
  uint64_t soft, hard;
} LaunchLimit;

enum { LAUNCH_LIMITS = 2 };  // address space and data

typedef struct {
  LaunchLimit of[LAUNCH_LIMITS];
} LaunchLimits;

// What a reproducible process keeps across exec.
typedef struct {
  uint64_t random, cpu_ns;
  uint64_t processors;  // never 0 after exec
  uint32_t runner;      // its number in the schedule, or 0
} LaunchSteady;

typedef struct {
  const char *engine_path;  // absolute; only for building the environment
  const char *raw_path;
  const char *program;  // the name given to exec, after any PATH lookup
  // The rest is for exec; `record` leaves it zero.
  uint32_t previous_process;
  int descriptor;        // the program, open for reading; the engine closes it
  uint64_t signal_mask;  // to restore, since exec runs with every signal blocked
  LaunchLimits limits;
  uint64_t region_word;  // the first of Thread.region_words
  uint64_t image_key;    // see engine/reuse/reuse.h
  bool is_filtered;      // by a seccomp filter that an earlier program of the run installed
  bool forbids_ticks;    // by PR_SET_TSC
  LaunchSteady steady;
} Launch;

enum {
  LAUNCH_VARIABLES = 5,  // before the program's own
  LAUNCH_PREFIX = '=',
};

// Whether an exec would put the dynamic linker in its secure mode, in which it finds no bundled library.
bool launch_is_secure(void);

// The bytes that launch_environment needs.
size_t launch_environment_size(const Launch *launch, char *const *environment);

// Builds the engine's environment in `memory`, which is 8-aligned, and returns it.
char **launch_environment(const Launch *launch, char *const *environment, void *memory);

// Reads the request from the engine's environment. Its strings are borrowed from there.
bool launch_parse(char *const *environment, Launch *launch);
