// A profile in memory: what the importer makes, what a profile file holds, and what every analysis reads.
//
// Its parts refer to one another by index, or by PROFILE_NONE. In a profile that was read or imported, every index is
// in range and every text is set, unless its comment says otherwise. Texts are any bytes, perhaps not UTF-8.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/recording_plan.h"
#include "base/spill.h"
#include "base/vector.h"

#define PROFILE_NONE UINT32_MAX
// No profile counts more than this in all, so sums neither overflow nor turn negative in SQL or JSON.
#define PROFILE_MAX_COUNT ((uint64_t)1 << 62)
#define PROFILE_MACHINE "x86-64"

typedef struct {
  const char *version;    // of the census that recorded it
  const char *machine;    // whose instructions were counted: PROFILE_MACHINE
  const char *cpu_level;  // such as x86-64-v3
  uint32_t exit_status;   // 128+N after signal N; PROFILE_NONE when the program had not ended, or is not known
  uint64_t wall_time_ns;  // 0 when not known
  bool complete;          // if not, a warning says why
  uint64_t instructions;
  uint64_t rep_iterations;
  // Under the schedule of --reproducible, and else 0: the instructions of all threads, counted or not, and those on the
  // longest chain of work that had to wait for other work.
  uint64_t scheduled_instructions, serial_instructions;
  const char *unlike_ranks;  // after a merge: an option that only some of the ranks were recorded with; or NULL
} ProfileRun;

// From `record --param`.
typedef struct {
  const char *name;
  const char *value;  // a decimal number
} ProfileParam;

// One recording among those that were merged, or one that a launcher started. Sorted by number.
typedef struct {
  uint32_t number;
  uint32_t job_size;     // how many ranks its launcher started, or 0
  const char *host;      // or NULL
  const char *file;      // that it was merged from, or NULL
  uint32_t exit_status;  // these three are its ProfileRun's
  uint64_t wall_time_ns;
  bool complete;
} ProfileRank;

typedef enum {
  MODULE_FILE,       // addresses are the ELF file's
  MODULE_VDSO,       // the same
  MODULE_GENERATED,  // all code that came from no ELF file; addresses are the running program's
  MODULE_MISSING,    // a file that was gone or changed by the time it was read; addresses are offsets in it
} ModuleKind;

typedef struct {
  const char *name;
  const char *path;
  const char *build_id;  // in hexadecimal, or NULL
  uint32_t kind;         // ModuleKind
  bool is_program;       // the main executable of some process
  bool is_system;        // in one of the system's folders
  bool has_unrun_code;   // all its functions are listed, each with its `code`
  uint64_t instructions;
  // Of an ELF image: the pages that its segments span, and its entry point. Else 0.
  uint64_t start_address, end_address, entry_address;
} ProfileModule;

// A source file.
typedef struct {
  const char *path;
  const char *hash;  // from profile_hash_file at the time of recording, or NULL
} ProfileFile;

typedef struct {
  const char *name;       // ns::load
  const char *full_name;  // ns::load(char const*)
  const char *symbol;     // _ZN2ns4loadEPKc
} ProfileNames;

typedef enum {
  NAMED_BY_SYMBOL,
  NAMED_BY_UNWIND_TABLE,  // libz.so.1+0x3a10
  NAMED_BY_PLT,           // puts@plt
  NAMED_BY_ADDRESS,       // nothing says where it starts or ends
  NAMED_BY_PERF_MAP,      // all generated code of one name
} FunctionNaming;

// Sorted by module, then address. Where functions were folded into one, the last has the blocks and the costs, and the
// others, its twins, only their own names and lines.
typedef struct {
  ProfileNames names;
  const char *aliases;  // its other symbols, with spaces between them, or NULL
  const char *label;    // from --label, or NULL
  uint64_t address;
  uint32_t size;
  uint32_t module;
  uint32_t naming;            // FunctionNaming
  uint32_t parent;            // the function that this is a cold part of, or PROFILE_NONE
  uint32_t file;              // where it is defined, or PROFILE_NONE
  uint32_t line;              // or 0
  uint64_t instructions;      // its own, in the whole run
  uint64_t inclusive, calls;  // in the whole run; 0 in a profile without call paths
  uint32_t first_block, block_count;
  uint32_t first_line, line_count;
  const uint8_t *code;  // all `size` bytes as the file has them, or NULL: see has_unrun_code
} ProfileFunction;

// Straight-line code that ran; in every scope, all its instructions ran equally often. Sorted by function, then
// address. Blocks overlap only where code changed, or where a jump entered the middle of an instruction.
typedef struct {
  uint64_t address;
  const uint8_t *bytes;
  uint32_t size;
  uint32_t instruction_count;
  uint32_t function;
  bool is_conditional;  // it ends in a conditional branch
} ProfileBlock;

// The source position of a function's code from `offset` up to its next ProfileLine. Sorted by offset.
typedef struct {
  uint32_t offset;    // from the function's address
  uint32_t file;      // the innermost position; PROFILE_NONE for code that has none
  uint32_t line;      // or 0
  uint32_t inlined;   // the innermost inlined call, or PROFILE_NONE
  bool is_statement;  // as DWARF marks it
} ProfileLine;

// A call that the compiler inlined.
typedef struct {
  uint32_t caller;  // an earlier ProfileInline, or PROFILE_NONE for the function itself
  uint32_t callee;  // in Profile.inline_names
  uint32_t file;    // of the call, or PROFILE_NONE
  uint32_t line;
} ProfileInline;

// One program image in one process: fork and exec each start a new one.
typedef struct {
  const char *name;     // the program's base name
  const char *command;  // the arguments, with spaces between
  const char *origin;   // first, fork or exec
  const char *end;      // exit, signal, exec, native, killed, failed or running
  uint32_t status;      // for exit and signal; else PROFILE_NONE
  uint32_t pid;
  uint32_t parent;  // an earlier process, or PROFILE_NONE
  uint32_t rank;    // a ProfileRank's number; 0 in a profile without ranks
  uint64_t instructions;
  uint64_t uncounted_readings;  // for a run's first: of the clock, in all that --only-in and its like left out
} ProfileProcess;

typedef struct {
  const char *name;
  uint32_t process;
  uint32_t tid;
  uint64_t instructions;
} ProfileThread;

typedef struct {
  const char *name;
  uint32_t number;  // 0 is all that is outside every region
  uint64_t instructions;
  uint64_t entries;  // how often a thread began it; 0 if that is not known
  // A benchmark has one of these two; see query/benchmarks.h.
  uint64_t laps;        // that its scopes counted; else 0
  const char *failure;  // why it has no counts; else NULL
} ProfileRegion;

// The name of region 0 in a run that has no other.
#define PROFILE_WHOLE_REGION "all"

typedef enum {
  TALLY_SYSCALL,
  TALLY_SYSCALL_32,
  TALLY_REP_ITERATIONS,
  TALLY_PREDICATE_TRUE,
  TALLY_SYSCALL_NS,
  TALLY_SYSCALL_CPU_NS
} TallyKind;

// Something counted besides blocks.
typedef struct {
  uint32_t kind;     // TallyKind
  const char *name;  // of a system call; else NULL
  uint64_t subject;  // the system call's number, or the instruction's address
  uint32_t block;    // that holds the instruction, or PROFILE_NONE
  uint64_t total;
} ProfileTally;

// All that one thread counted in one region. profile/counts.h reads the packed parts.
typedef struct {
  uint32_t process;
  uint32_t thread;
  uint32_t region;
  uint64_t instructions;
  Packed blocks;
  Packed tallies;
  Packed paths;  // see profile/paths.h
} ProfileScope;

// The tree of call paths. profile/paths.h reads it.
typedef struct {
  Packed edges, nodes;
} ProfilePaths;

typedef enum { TIMER_FUNCTION, TIMER_LOOP, TIMER_BLOCK, TIMER_PATH } TimerKind;

// The time that one scope spent in a function, loop, block or call path. A span is a call, or a stay in the loop or
// block.
typedef struct {
  uint32_t scope;
  uint32_t kind;  // TimerKind
  uint32_t function;
  uint64_t address;       // of the function, the loop's header or the block; for a path, its node
  uint64_t count;         // of spans
  uint64_t time_ns;       // with recursion, of the outermost spans
  uint64_t self_time_ns;  // without the timed functions that it called
  uint64_t min_ns, max_ns;
  Packed histogram;  // of functions and loops; see profile/times.h
  uint32_t depth;    // of a loop that probes timed; 1 is outermost. Else 0.
  uint64_t test;     // the same: an address in its last branch
} ProfileTimer;

// The calls that were kept of one scope, in the order in which they began. profile/times.h reads them.
typedef struct {
  uint32_t scope;
  uint64_t count;
  Packed calls;
} ProfileTrace;

typedef enum {
  PARAMETER_OTHER,
  PARAMETER_SIGNED,
  PARAMETER_UNSIGNED,
  PARAMETER_BOOL,
  PARAMETER_CHAR,
  PARAMETER_FLOAT,
  PARAMETER_POINTER,
  PARAMETER_STRING,
} ParameterKind;

// Sorted by function, and then in the source's order.
typedef struct {
  uint32_t function;
  const char *name;
  const char *type;  // as the source spells it
  uint32_t kind;     // ParameterKind
  uint32_t size;
} ProfileParameter;

// Sorted by parameter.
typedef struct {
  uint32_t parameter;
  const char *name;
  uint64_t value;  // cut to the parameter's size
} ProfileEnumerator;

// How often each block ran on each call path. profile/path_blocks.h reads it.
typedef struct {
  uint32_t scope;
  Packed counts;
} ProfilePathBlocks;

// What --cycles counted in one scope: by instruction, and the same again by call path. profile/events.h reads them.
typedef struct {
  uint32_t scope;
  Packed in_code, on_paths;
} ProfileEvents;

// For a scope with shortened paths; it may have several. profile/corrections.h reads it.
typedef struct {
  uint32_t scope;
  Packed corrections;
} ProfilePathCorrections;

// The heap of one address space. It has only the blocks made there: not those that a forked child inherits.
typedef struct {
  uint32_t process;
  uint64_t peak_bytes;
  bool is_scanned;  // for leaks, at its end or exec. Not so after SIGKILL, or while it runs.
  Packed samples;   // see profile/heap.h
} ProfileHeap;

// Bytes are those that were asked for.
typedef struct {
  uint64_t allocations, bytes;
  uint64_t peak_bytes;               // live when its heap was at its peak
  uint64_t temporary;                // blocks that their thread freed before it allocated again
  uint64_t live_bytes, live_blocks;  // at the end. In a scanned heap, each is lost or reachable.
  uint64_t lost_bytes, lost_blocks;
  uint64_t indirect_bytes;  // lost, and pointed to by another lost block
  uint64_t reachable_bytes;
  uint64_t interior_bytes;  // reachable, but only through a pointer to the middle of some block
} HeapFigures;

// What one scope allocated on one call path. Several may have the same scope and node.
typedef struct {
  uint32_t heap;
  uint32_t scope;
  uint32_t node;
  HeapFigures figures;
} ProfileHeapSite;

typedef enum { BAD_FREE_DOUBLE, BAD_FREE_WILD } BadFreeKind;

// Calls that released what was not a live block.
typedef struct {
  uint32_t scope;
  uint32_t node;
  uint32_t kind;  // BadFreeKind
  uint64_t count;
  uint64_t address;          // that the first was given
  uint32_t allocation_node;  // of the block that was there, or 0
} ProfileBadFree;

typedef enum {
  METRIC_SUM,      // adds up along call paths
  METRIC_WHOLE,    // an amount is that of a whole call, callees included
  METRIC_FINDING,  // a sum whose charges have two contexts
} MetricKind;

// Something that a plug-in or --data measured. profile/contexts.h has its amounts.
typedef struct {
  const char *tool;
  const char *name;
  uint32_t kind;                  // MetricKind
  const char *unit;               // these four may be NULL
  const char *role, *other_role;  // what a finding's two contexts did
  const char *detail;             // what Charge.detail is
  uint64_t total;                 // of its charges; for a METRIC_WHOLE, the largest
  uint64_t whole;                 // what they are a share of; 0 if that is their total
} ProfileMetric;

typedef enum { OBJECT_UNKNOWN, OBJECT_STATIC, OBJECT_HEAP, OBJECT_STACK } ObjectKind;

// A variable, a thread's stack, or the heap blocks from one call path.
typedef struct {
  uint32_t kind;       // ObjectKind
  const char *name;    // of a variable, or for what kind of unknown memory it is; else NULL
  const char *module;  // the name of the file that holds a variable; else NULL
  uint64_t address;    // of a variable, in that file
  uint64_t size;       // the same
  uint32_t node;       // of heap blocks: the allocating function's, in the call paths; else 0
  uint32_t thread;     // of a stack; else PROFILE_NONE
} ProfileObject;

// profile/contexts.h reads them.
typedef struct {
  Packed contexts, charges;
} ProfileContexts;

// What a run can be seen whole in, or not.
typedef enum {
  ASPECT_COUNTS,       // blocks. Code that ran uncounted is missing from every other aspect too.
  ASPECT_RANKS,        // a merge has all those of its job. The same holds.
  ASPECT_ENDING,       // the process ran to its end
  ASPECT_PATHS,        // calls, and the path that each cost is charged to
  ASPECT_TIMES,        // of --time and of probes
  ASPECT_KEPT_CALLS,   // of --trace and --args
  ASPECT_ACCESSES,     // the metrics of --data and of plug-ins
  ASPECT_ALLOCATIONS,  // every call of an allocator
  ASPECT_LEAKS,        // the scan of the blocks that were seen
} Aspect;

// Something that census could not see. profile/gaps.h finds them.
typedef struct {
  uint32_t process;  // or PROFILE_NONE for the whole run
  uint32_t aspect;   // Aspect
  const char *text;  // the cause, and the remedy if there is one
} ProfileGap;

typedef VECTOR(const char *) ProfileTexts;

typedef struct {
  ProfileRun run;
  ProfileTexts command;  // the program and its arguments
  ProfileTexts options;  // those that decided what was measured
  RecordingPlan plan;    // what those stand for
  ProfileTexts warnings;
  ProfileTexts may_vary;  // after --reproducible: what could still differ in another run
  VECTOR(ProfileModule) modules;
  VECTOR(ProfileFile) files;
  VECTOR(ProfileFunction) functions;
  VECTOR(ProfileBlock) blocks;
  VECTOR(ProfileLine) lines;
  VECTOR(ProfileInline) inlines;
  VECTOR(ProfileNames) inline_names;
  VECTOR(ProfileParam) params;
  VECTOR(ProfileRank) ranks;
  VECTOR(ProfileProcess) processes;
  VECTOR(ProfileGap) gaps;
  VECTOR(ProfileThread) threads;
  VECTOR(ProfileRegion) regions;
  VECTOR(ProfileTally) tallies;
  VECTOR(ProfileScope) scopes;
  VECTOR(ProfilePaths) paths;  // one, or none if they were not recorded
  VECTOR(ProfilePathBlocks) path_blocks;
  VECTOR(ProfilePathCorrections) path_corrections;
  VECTOR(ProfileEvents) events;
  VECTOR(ProfileTimer) timers;
  VECTOR(ProfileTrace) traces;
  VECTOR(ProfileParameter) parameters;
  VECTOR(ProfileEnumerator) enumerators;
  VECTOR(ProfileHeap) heaps;  // none unless they were recorded
  VECTOR(ProfileHeapSite) heap_sites;
  VECTOR(ProfileBadFree) bad_frees;
  VECTOR(ProfileTrace) heap_traces;  // calls of allocators, which profile/heap.h reads
  VECTOR(ProfileMetric) metrics;
  VECTOR(ProfileObject) objects;
  VECTOR(ProfileContexts) contexts;  // one or none
  Arena arena;                       // owns every text and byte string
  Spill spill;                       // for the counts of scopes, as they are imported
  struct Paths *ready_paths;         // borrowed, or NULL: the next paths_open of all scopes takes what it holds
} Profile;

// The caller frees the result of either. On failure, profile_read sets err and returns NULL.
Profile *profile_new(void);
Profile *profile_read(const char *path, Error *err);
// Accepts NULL.
void profile_free(Profile *profile);

// If set, profile_read offers it every file that is not SQLite's. For one that it does not know either, it returns NULL
// and leaves err alone.
typedef Profile *ProfileConverter(const char *path, Error *err);
extern ProfileConverter *profile_converter;

// Call it after a change to `options`.
void profile_read_plan(Profile *profile);
// Then it has calls and times, and blocks only with --coverage.
static inline bool profile_is_probed(const Profile *profile) { return profile->plan.probe; }

// Writes a temporary file beside `path` and renames it into place, so a failure loses nothing. Unless previous_path
// is NULL, a file that was at `path` is kept under that name. The new one has its permissions.
bool profile_write(const Profile *profile, const char *path, const char *previous_path, Error *err);

// Derives every total, from the run's to the functions' and tallies', from the scopes' packed counts. False if those
// are malformed, or add up to more than PROFILE_MAX_COUNT.
bool profile_add_up(Profile *profile);

// The position of the function's code at an address, or NULL when it has none.
const ProfileLine *profile_line_at(const Profile *profile, const ProfileFunction *function, uint64_t address);
// The function's block that holds an address, or PROFILE_NONE. Where blocks overlap, the one that starts last.
uint32_t profile_block_at(const Profile *profile, const ProfileFunction *function, uint64_t address);
// The index of the module's function that holds the address, or PROFILE_NONE.
uint32_t profile_function_at(const Profile *profile, uint32_t module, uint64_t address);

// The function that a cold part belongs to; else the function itself.
static inline uint32_t profile_whole_function(const Profile *profile, uint32_t function) {
  uint32_t parent = profile->functions.items[function].parent;
  return parent == PROFILE_NONE ? function : parent;
}

static inline ProfileRank profile_rank_of_run(const ProfileRun *run) {
  return (ProfileRank){.exit_status = run->exit_status, .wall_time_ns = run->wall_time_ns, .complete = run->complete};
}

// NULL for PROFILE_NONE.
static inline const char *profile_file_path(const Profile *profile, uint32_t file) {
  return file == PROFILE_NONE ? NULL : profile->files.items[file].path;
}

// A fingerprint of a source file's contents, kept in the arena. NULL if it is not a readable, regular file.
const char *profile_hash_file(const char *path, Arena *arena);
