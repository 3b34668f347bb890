// Reads a profile of census after the run: its call tree with metrics, and the contexts that a plug-in stored.
//
//   cc -o summary summary.c $(pkg-config --cflags --libs census)
//
// Whatever a function returns belongs to the profile, and lasts until census_profile_close. Structs begin with their
// size, and later versions may add to their ends. One thread at a time may use a profile. The library prints nothing,
// unless memory runs out: then it says so and exits with status 125.
#ifndef CENSUS_PROFILE_H
#define CENSUS_PROFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct CensusProfile CensusProfile;

// On failure, returns NULL and writes the cause into `error`, which may be NULL if `error_size` is 0. A profile that
// was recorded with --flat has no tree, and is refused.
CensusProfile *census_profile_open(const char *path, char *error, size_t error_size);
// Accepts NULL.
void census_profile_close(CensusProfile *profile);

typedef struct {
  size_t size;
  const char *const *command;   // the program and its arguments, then NULL
  const char *const *warnings;  // ends with NULL
  int exit_status;              // 128+N after signal N; -1 if it is not known
  bool complete;                // if not, a warning says why
  uint32_t node_limit;          // every node's id is below this
} CensusRun;

const CensusRun *census_profile_run(const CensusProfile *profile);

// Frames.

// One place on a call path. Names are any bytes, perhaps not UTF-8.
typedef struct CensusFrame {
  size_t size;
  const struct CensusFrame *caller;  // the next frame outwards, or NULL where the thread began
  const char *function;              // such as ns::load; a marker is [signal], [new stack] or [unknown]
  const char *full_name;             // such as ns::load(char const*)
  const char *module;                // the base name of the file that holds the code, or NULL
  const char *file;                  // the source file, or NULL
  uint32_t line;                     // or 0
  bool is_inlined;                   // into its caller, which then has the same address
  uint64_t address;                  // of the instruction, as objdump shows it in the module; or 0
  const char *disassembly;           // of the instruction, in Intel syntax; or NULL
} CensusFrame;

// Expands a handle from census_store (see census/tool.h) to the innermost frame of its path. That one is at the
// handle's instruction, and each of its callers at a call. NULL if the profile has no such handle.
const CensusFrame *census_profile_frames(CensusProfile *profile, uint32_t handle);
// The profile's handles, by rising value. `*count` gets their number.
const uint32_t *census_profile_handles(const CensusProfile *profile, size_t *count);

// Metrics.

// The first two are "instructions" and "calls". After --heap come "allocations", "bytes", "peak_bytes", "temporary",
// and "lost_bytes" if leaks were looked for. Then come those of --data and of plug-ins, and last the rest of census's
// own, such as "time" and "syscalls".
typedef struct {
  size_t size;
  const char *name;
  const char *tool;    // NULL for census's own
  const char *unit;    // or NULL
  bool adds_up;        // along call paths. If not, as for a footprint, a node's own value is its inclusive one.
  bool is_shared_out;  // it is counted by function, and each function's is shared among its nodes by their instructions
} CensusProfileMetric;

// NULL from the first index past the last metric.
const CensusProfileMetric *census_profile_metric(const CensusProfile *profile, size_t index);
// The index of the metric NAME or TOOL:NAME; or -1 if there is none, or several tools have it.
int census_profile_find_metric(const CensusProfile *profile, const char *name);

// An amount that a plug-in charged to one instruction on one path, or to a pair of them. Those of --data are charged
// to a whole call, at the entry of its function.
typedef struct {
  size_t size;
  size_t metric;
  uint64_t amount;
  uint32_t node;
  const CensusFrame *frames;
  const CensusFrame *other_frames;  // of a finding; else NULL
  uint64_t detail;                  // as in CensusFinding
  const char *variable;             // the name of the static variable that it concerns, or NULL
  const CensusFrame *allocation;    // the path that allocated the heap blocks that it concerns, or NULL
} CensusCharge;

// NULL from the first index past the last charge. The next call overwrites the result, but not its frames.
const CensusCharge *census_profile_charge(CensusProfile *profile, size_t index);

// The call tree, summed over all threads and processes. Direct recursion is folded.

// One way of reaching a function. The root, whose id is 0, stands for the whole run.
typedef struct {
  size_t size;
  uint32_t id;
  uint32_t parent;  // the root's is 0 too
  uint32_t depth;
  const char *function;             // "[root]" for the root
  const uint64_t *own, *inclusive;  // by the index of a metric
} CensusNode;

// Returns 0 to go on. The node is borrowed for the call.
typedef int CensusNodeVisitor(const CensusNode *node, void *user);

// Visits each node after all its children, and the root last. Returns 0, or what the visitor stopped it with.
int census_profile_walk(CensusProfile *profile, CensusNodeVisitor *visit, void *user);

// The path of a node, from the entry of its function outwards. NULL for the root, or if there is no such node.
const CensusFrame *census_profile_node_frames(CensusProfile *profile, uint32_t node);
// The node that a handle's instruction ran in; or 0 if the profile has no such handle.
uint32_t census_profile_node_of(const CensusProfile *profile, uint32_t handle);

#ifdef __cplusplus
}
#endif

#endif
