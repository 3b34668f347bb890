// The plug-in interface of census. A plug-in is one C file that defines `census_tool`:
//
//   cc -O2 -shared $(pkg-config --cflags census) -o stores.so stores.c
//   census record --tool ./stores.so -- PROGRAM
//
// It is loaded into each process of the run. Translated code appends accesses to a buffer for each thread, and the
// plug-in gets them later, in batches. So it must not read the program's memory: it asks for values instead.
//
// One callback runs at a time, so a plug-in needs no locks. It may use the C library, which is not the program's, but
// no threads, thread-local variables, signals or more than 128 KiB of stack. It shares the program's descriptors and
// working directory, and some programs close standard error before `finish`. Whatever else it links, such as libm, is
// its own too.
//
// A thread's events come in its own order. Those of different threads come in an order that agrees with their atomic
// instructions, system calls and allocations, and so with their locks.
#ifndef CENSUS_TOOL_H
#define CENSUS_TOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// A plug-in that was built for another version is refused. Within one, structs that begin with their size may grow.
#define CENSUS_API_VERSION 1

// Contexts. All of these take constant time.

// One instruction on one call path of one thread, good until the process ends or execs. 0 stands for none, and is
// accepted everywhere. Recursion is folded as in the profile's paths.
typedef uint32_t CensusContext;

// The instruction's address in the running program.
uint64_t census_address(CensusContext context);
// The call or jump that led to the context's function, or 0 where the thread began. A signal handler's is the entry of
// the function that it interrupted.
CensusContext census_parent(CensusContext context);
// The place where the function was entered on that path: one handle for all the contexts that have the same callers.
CensusContext census_entry(CensusContext context);

// Whether the two have one call path, their own instructions aside.
bool census_same_callers(CensusContext a, CensusContext b);
// Whether their instructions have one source file and line, paths aside. False where there is no line.
bool census_same_line(CensusContext a, CensusContext b);
// Whether they have the same callers, and no branch and no target of one lies between their instructions.
bool census_same_block(CensusContext a, CensusContext b);

// Puts the context in the profile, and returns a handle by which census/profile.h finds it there. The handle is unique
// in the whole run, so it may be written to a file of the plug-in's own.
uint32_t census_store(CensusContext context);

// Data objects. These need CENSUS_OBJECTS.

// A variable, a thread's stack, or all the heap blocks from one call path. Good for as long as a context. 0 stands for
// memory of which nothing is known.
typedef uint32_t CensusObject;

typedef enum { CENSUS_UNKNOWN, CENSUS_STATIC, CENSUS_HEAP, CENSUS_STACK } CensusObjectKind;

typedef struct {
  size_t size;  // set this to sizeof(CensusBounds)
  CensusObject object;
  CensusObjectKind kind;
  uint64_t start, end;       // of the variable, the stack or the one heap block; end is just past it
  const char *name;          // of a variable, and never freed; else NULL
  CensusContext allocation;  // of a heap block: the entry of the allocating function, whose parent called it
} CensusBounds;

// Both answer as of the accesses in hand, in constant time. For the object 0, the second zeroes `bounds` and returns
// false.
CensusObject census_object_at(uint64_t address);
bool census_bounds_at(uint64_t address, CensusBounds *bounds);

// Results. They go straight into the recording, so a program that is killed keeps them.

typedef uint32_t CensusMetric;

typedef enum {
  CENSUS_METRIC_SUM,      // amounts add up along call paths, as instructions do
  CENSUS_METRIC_WHOLE,    // an amount is that of the context's whole call, callees included, as a footprint is
  CENSUS_METRIC_FINDING,  // a sum that is charged to pairs of contexts, and shown by `report --by finding`
} CensusMetricKind;

// Texts are copied, and cut to 63 bytes. All but the name may be NULL.
typedef struct {
  size_t size;  // set this to sizeof(CensusMetricInfo)
  CensusMetricKind kind;
  const char *name;  // for --metric, such as "dead_bytes"
  const char *unit;  // such as "bytes"
  // For findings.
  const char *role, *other_role;  // what the two contexts did, such as "dead store" and "overwritten by"
  const char *detail;             // what CensusFinding.detail is, such as "distance"
} CensusMetricInfo;

// For `start` only. A run has at most 255. The result is never 0.
CensusMetric census_metric_define(const CensusMetricInfo *info);
// The same for a plain sum.
CensusMetric census_metric(const char *name, const char *unit);

// An amount for the context 0 goes to the place where the thread began.
void census_add(CensusMetric metric, CensusContext context, uint64_t amount);
// Adds to what the metric's amounts are a share of, such as all the bytes written. Without it, that is their own sum.
void census_add_whole(CensusMetric metric, uint64_t amount);

// Amounts add up where all the rest is equal.
typedef struct {
  size_t size;  // set this to sizeof(CensusFinding)
  CensusMetric metric;
  CensusContext context, other;
  CensusObject object;  // or 0
  uint64_t detail;      // a small class, such as the bin of a distance; or 0
} CensusFinding;

void census_add_finding(const CensusFinding *finding, uint64_t amount);
// The same with no object and no detail.
void census_add_pair(CensusMetric metric, CensusContext context, CensusContext other, uint64_t amount);

// Leaves a line in the profile, which every report shows. A process gives each text once, and at most 100.
void census_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
// For `start` only: refuses the run, before the program begins.
void census_refuse(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));
// For `start` only: promises that `choose` changes nothing, and goes only by the instruction and the options. A run can
// then start with the translations of earlier ones, for which it is not called.
void census_choice_is_pure(void);

// Shadow memory: a cell of the plug-in's own for each byte of the program's. Cells start as zeros, and take memory only
// where they are touched.

enum { CENSUS_SHADOW_PAGE = 1 << 16 };

// Its members are for census_shadow_at alone.
typedef struct {
  size_t size;
  size_t cell_bytes;
  uint8_t **tables[1 << 16];
} CensusShadow;

// `cell_bytes` is from 1 to 64. For a cell to each 8 bytes, say, pass address / 8 to the rest.
CensusShadow *census_shadow_new(size_t cell_bytes);
void census_shadow_free(CensusShadow *shadow);
// Zeroes the cells of a range.
void census_shadow_clear(CensusShadow *shadow, uint64_t address, uint64_t size);
// Zeroes all cells.
void census_shadow_reset(CensusShadow *shadow);
// For census_shadow_at alone.
uint8_t *census_shadow_page(CensusShadow *shadow, uint64_t address);

// The cell of an address, of which the low 48 bits count. It never moves. Those of the next addresses follow it, as far
// as census_shadow_span says.
static inline void *census_shadow_at(CensusShadow *shadow, uint64_t address) {
  uint8_t **table = shadow->tables[(uint16_t)(address >> 32)];
  uint8_t *page = __builtin_expect(table != NULL, 1) ? table[(uint16_t)(address >> 16)] : NULL;
  if (__builtin_expect(!page, 0)) page = census_shadow_page(shadow, address);
  return page + (uint16_t)address * shadow->cell_bytes;
}

// How many of `size` cells from an address on lie side by side.
static inline size_t census_shadow_span(uint64_t address, size_t size) {
  size_t room = CENSUS_SHADOW_PAGE - (size_t)(uint16_t)address;
  return size < room ? size : room;
}

// Events.

enum {
  // What to be told of an instruction. The same bits are the kinds of a CensusAccess.
  CENSUS_READ = 1 << 0,
  CENSUS_WRITE = 1 << 1,
  CENSUS_EXECUTE = 1 << 2,
  CENSUS_MEMORY = CENSUS_READ | CENSUS_WRITE,
  CENSUS_ALL = CENSUS_MEMORY | CENSUS_EXECUTE,
  // For CensusTool.wants only.
  CENSUS_VALUES = 1 << 3,   // fill CensusAccess.value and old_value
  CENSUS_OBJECTS = 1 << 4,  // follow variables, stacks and the heap
  CENSUS_KERNEL = 1 << 5,   // also the buffers that the kernel fills or reads in the read, write, recv and send calls
  CENSUS_ANONYMOUS_READS = 1 << 6,  // a read may come with the context 0, which is faster
};

// CensusInstruction.traits
enum {
  CENSUS_IS_CALL = 1 << 0,
  CENSUS_IS_RETURN = 1 << 1,
  CENSUS_IS_BRANCH = 1 << 2,  // any jump
  CENSUS_IS_ATOMIC = 1 << 3,
  CENSUS_IS_REPEATED = 1 << 4,  // a REP string instruction
  CENSUS_USES_STACK = 1 << 5,   // by itself, as push and call do, or through rsp
  CENSUS_IN_PROGRAM = 1 << 6,   // the main executable
};

// An instruction that is being translated. It is borrowed for the call, and may be offered more than once.
typedef struct {
  size_t size;
  uint64_t address;
  const uint8_t *bytes;  // `length` of them
  uint32_t length;
  uint32_t accesses;     // CENSUS_READ and CENSUS_WRITE
  uint32_t traits;       // the bits above
  const char *mnemonic;  // in lower case, as `census mix` has it
  const char *module;    // the file's path, or NULL for generated code
} CensusInstruction;

// An instruction that completed gives its execution, then its reads, then its writes. One that changes memory in place
// gives a read and a write. A masked one gives an access for each run of chosen elements, and a gather or scatter for
// each element. A REP instruction gives ranges, in pieces. Prefetches and cache flushes give none.
typedef struct {
  uint64_t address;  // of an execution, the instruction's
  CensusContext context;
  uint16_t size;   // from 1 to 4,096; of an execution, the instruction's length
  uint8_t kind;    // CENSUS_READ, CENSUS_WRITE or CENSUS_EXECUTE
  bool by_kernel;  // see CENSUS_KERNEL; the context is the system call's
  // With CENSUS_VALUES: `size` bytes each, perhaps not aligned. NULL for executions and the kernel's accesses.
  const uint8_t *value;      // what was read or written
  const uint8_t *old_value;  // of a write: what was there before
} CensusAccess;

typedef struct {
  size_t size;
  uint32_t number;  // from 1, in the order in which this process's threads began
  int tid;
  void *state;  // CensusTool.thread_bytes of zeros, for the plug-in. It is freed after thread_ended.
} CensusThread;

// Borrowed for the call.
typedef struct {
  size_t size;
  CensusThread *thread;
  const CensusAccess *accesses;
  size_t count;
  // Every plug-in takes the key sample=ON:OFF, which gives it ON accesses, skips OFF, and so on. This is set in the
  // first batch after a gap: what the plug-in remembers of memory is then out of date.
  bool after_gap;
} CensusBatch;

// A KEY=VALUE of `--tool`. Set one of the two pointers, whose target is left alone if the key is not given. A key that
// is not listed refuses the run.
typedef struct {
  const char *key;
  const char *help;
  uint64_t *number;   // such as 64, 0x40 or 2M (k, M and G are powers of 1,000); a key with no value gives 1
  const char **text;  // has no comma, and is never freed
} CensusOption;

// All but the first three members may be left out.
typedef struct {
  size_t size;
  uint32_t api_version;
  const char *name;             // the `tool` of its rows
  const CensusOption *options;  // ends with a zeroed one
  uint32_t wants;               // of every instruction. With `choose`, CENSUS_VALUES and the bits after it still apply.
  size_t thread_bytes;          // the size of CensusThread.state

  // Before the program's first instruction, and again after each exec. The options are set.
  void (*start)(void);
  // Returns what is wanted of one instruction: any of CENSUS_READ, CENSUS_WRITE and CENSUS_EXECUTE.
  uint32_t (*choose)(const CensusInstruction *instruction);
  // Gets the next events of one thread, at least one.
  void (*accesses)(const CensusBatch *batch);
  // With CENSUS_OBJECTS, in order with the accesses: after a heap block is allocated, and before it is freed.
  void (*allocated)(CensusThread *thread, const CensusBounds *block);
  void (*freed)(CensusThread *thread, const CensusBounds *block);
  // The range was unmapped, mapped over or discarded, and holds something else from now on.
  void (*unmapped)(uint64_t address, uint64_t size);
  // Before a thread's first event, and after its last. The main thread has them too.
  void (*thread_started)(CensusThread *thread);
  void (*thread_ended)(CensusThread *thread);
  // In a child of fork, which has a copy of the plug-in's memory and only this thread. Results that were added stay the
  // parent's; the plug-in should forget those that it is keeping for `finish`.
  void (*forked)(CensusThread *thread);
  // When the process exits, execs or dies of a signal that census sees, after thread_ended for each of its threads.
  void (*finish)(void);
} CensusTool;

// const CensusTool census_tool = {CENSUS_TOOL("stores"), .wants = CENSUS_WRITE, .accesses = count_stores};
#define CENSUS_TOOL(tool_name) .size = sizeof(CensusTool), .api_version = CENSUS_API_VERSION, .name = (tool_name)

extern __attribute__((visibility("default"))) const CensusTool census_tool;

#ifdef __cplusplus
}
#endif

#endif
