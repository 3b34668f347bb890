// A process of the target, and what the raw file says about it. Several share one engine after vfork.
// All of this needs the engine lock.
#pragma once

#include "engine/thread.h"
#include "raw/launch.h"
#include "raw/writer.h"

// What `record` asked for. A private copy, since the program can overwrite the header.
typedef struct {
  char raw_path[RAW_PATH_MAX];
  char engine_path[RAW_PATH_MAX];
  RecordingPlan plan;
  uint32_t hot_threshold;
  uint32_t max_paths;
  uint32_t emulated_traits;  // Trait bits

  // These come from the engine itself.
  bool follows_calls, keeps_clock;
  uint32_t forks;  // that the address space has made
} Run;

extern Run run;
extern RawWriter raw;

typedef struct Process {
  uint32_t id;
  RawProcess *record;  // NULL if it is not recorded
  size_t threads;
  struct SignalActions *actions;
  LaunchLimits limits;
  bool shares_memory;         // with the process that made it
  uint64_t ended_threads_ns;  // their CPU time, in a reproducible run
} Process;

// Returns 0 or a negated errno.
long run_open(const char *raw_path);

// Names the program that this address space runs. Copies its arguments.
// `is_typed` says that the arguments are the user's own words, which are all kept.
void process_set_program(const char *name, const char *path, char *const *arguments, bool is_typed);
// Its absolute path, as /proc/self/exe would give it.
const char *process_program_path(void);

// Records the calling process.
void process_begin(Process *process, uint32_t parent, RawOrigin origin);
void process_set_end(Process *process, RawEnd end, int status);
// The program has asked to exit, so that is its status even if census fails in what it still has to do.
void process_foresee_exit(int status);
// Records that census cannot go on in this process, and returns the status to exit with. Needs no lock or memory.
int process_fail(const char *why);

// Records the calling thread.
void process_begin_thread(Thread *thread);
void process_update_thread_name(Thread *thread);

// Returns the record, or NULL if the process is not recorded.
RawWarning *process_warn(const Process *process, RawGap gap, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
