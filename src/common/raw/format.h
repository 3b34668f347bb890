// The raw file: all that the engine and the importer share. It lives for one run and has no compatibility promise.
//
// `record` creates it large and sparse. After the header come page-aligned extents, taken by an atomic add to
// RawHeader.used. An extent is either a chunk of a log or a segment of counters.
//
// Each address space appends to a log of its own: a list of chunks, each a sequence of records. A record's size is
// stored last, so a size of zero ends what a chunk holds so far. Records refer to one another by id, and a record is
// published before any that names it, though perhaps in another log. Ids are unique across the run and never zero.
//
// Counters are numbered per log. Every thread has its own values for them, in a bank. The program can write to all of
// this, so a reader must check every offset, size and index.
#pragma once

#include <stdint.h>

#include "base/address.h"
#include "base/recording_plan.h"
#include "raw/steady.h"

#define RAW_MAGIC "CENSUSRAW0000002"
#define RAW_MAGIC_STEM "CENSUSRAW"  // of every version
#define RAW_IMAGES_SUFFIX ".code"   // after the raw file's path: a folder of translations, see engine/reuse/reuse.h
#define RAW_CHUNK_MAGIC 0x4b4e554843574152u  // "RAWCHUNK"

enum {
  RAW_PAGE = 4096,
  RAW_PATH_MAX = 4096,
  RAW_HEADER_BYTES = 5 * RAW_PAGE,
  RAW_MAX_COUNTERS = 1 << 22,  // per log
  RAW_MAX_BLOCKS = 1024,       // per unit
  RAW_MAX_TRIGGERS = 250,
  RAW_SKIP_LIST_BYTES = 1024,
  RAW_MAX_TOOLS = 6,
  RAW_TOOLS_BYTES = 4096,
};

// Trouble that leaves no room for a warning record.
typedef enum {
  RAW_LOSS_NO_SPACE = 1 << 0,   // the disk or the raw file was full
  RAW_LOSS_NO_MEMORY = 1 << 1,  // a limit on address space or mappings was reached
} RawLoss;

// See mailbox.h.
typedef struct {
  uint64_t last_question;  // its offset, or 0. The low half is a futex.
  uint32_t last_silence;   // one more than the heartbeat at which a process gave up waiting, or 0
  // Written by `record`.
  uint32_t answers;  // a futex
  uint32_t heartbeat;
  uint32_t closed;
} RawMailbox;

// See times.h.
typedef struct {
  uint64_t start_reading;
  uint64_t ticks_per_second;  // `record` refines it as the run goes on
  uint64_t end_reading;       // 0 until the first process has ended
} RawClock;

typedef enum {
  RAW_TRIGGER_MARKER,
  RAW_TRIGGER_TOGGLE,
  RAW_TRIGGER_SSC,  // the value is the tag
  RAW_TRIGGER_FUNCTION,
  RAW_TRIGGER_ICOUNT,        // the value is a count of the thread's instructions
  RAW_TRIGGER_ICOUNT_AFTER,  // the same, since it last started or stopped
  RAW_TRIGGER_HARNESS,       // a run's only one; see harness.h
} RawTriggerKind;

typedef enum { RAW_ROLE_START, RAW_ROLE_STOP, RAW_ROLE_ONLY_IN, RAW_ROLE_COUNT } RawTriggerRole;

typedef struct {
  uint64_t value;
  uint16_t option;  // the index of the run's option that it comes from
  uint8_t kind;     // RawTriggerKind
  uint8_t role;     // RawTriggerRole
  uint8_t implied;  // by that option, which does not name it
  uint8_t fired;    // set by the run
} RawTrigger;

// See regions.h.
typedef struct {
  uint32_t regions_taken, ends_taken;  // updated atomically by the run
  uint32_t count;
  RawTrigger all[RAW_MAX_TRIGGERS];
  // With plan.stand_in: a program runs natively if its path, or one of its arguments, matches one of these globs. Each
  // has a NUL, and an empty one ends the list.
  char skipped_paths[RAW_SKIP_LIST_BYTES], skipped_arguments[RAW_SKIP_LIST_BYTES];
} RawTriggers;

// See engine/reuse/reuse.h.
enum { RAW_MAX_IMAGES_BYTES = 1 << 30 };

typedef struct {
  char folder[512];  // of images, written by `record`; if empty, the run has one of its own
  // Updated atomically by the run.
  int64_t added_bytes;
  uint64_t heirlooms[192];
} RawReuse;

typedef struct {
  char magic[16];

  // Written by `record` before the program starts.
  uint64_t capacity;  // the file's size
  RecordingPlan plan;
  uint32_t hot_threshold;  // runs of a trace before it is laid out again; 0 for the default
  uint32_t max_paths;      // in the profile; 0 for the default
  char engine_path[RAW_PATH_MAX];
  RawClock clock;

  // Updated atomically by the run.
  uint64_t used;      // offset of the first free extent; may pass capacity
  uint64_t last_log;  // offset of the newest log's first chunk, or 0
  uint32_t last_id;
  uint32_t losses;  // RawLoss bits
  uint64_t calls_taken, heap_calls_taken;
  RawMailbox mailbox;
  uint64_t code_names[128];  // see engine/linux/vanishing_files.c

  // Set by the first engine if the program cannot be started: census's exit status, and one line for the user.
  uint32_t start_status;
  char start_error[1024];
  char failure[256];              // why an engine could not go on, in any process; or empty
  uint32_t has_unfollowed_heaps;  // with plan.heap: a child runs natively

  RawTriggers triggers;
  RawReuse reuse;

  uint64_t last_digest;  // offset of the newest RawDigest, or 0

  RawSteady steady;

  // For probes.
  uint64_t recorder;  // the pid of `record`
  uint64_t founder;   // identifies the rewritten program's process that made this file

  // Written by `record`. For each plug-in, its absolute path and then its settings, both with a NUL; then one more.
  char tools[RAW_TOOLS_BYTES];
  // Written by the first process, for a crash that it cannot catch.
  uint32_t tools_pid;
  uint32_t running_tool;  // the offset of its path in `tools`, plus one; or 0
} RawHeader;

_Static_assert(sizeof(RawHeader) <= RAW_HEADER_BYTES, "the header must fit in its pages");

typedef struct {
  uint64_t magic;
  uint64_t size;  // of the extent, this header included
  uint64_t next;  // offset of the log's next chunk, always greater than this one's; or 0

  // The rest is set in a log's first chunk only.
  uint64_t previous_log;  // offset of the first chunk of the log that was started before this one, or 0
  // After fork or with an image, the counters below inherited_counters mean what they mean in the parent's log.
  uint64_t parent_log;  // offset of its first chunk, or 0
  uint32_t inherited_counters;
  uint32_t continues;  // the parent is the log that this address space wrote until a flush
} RawChunk;

typedef enum {
  RAW_PROCESS = 1,
  RAW_THREAD,
  RAW_MAPPING,
  RAW_UNIT,
  RAW_CUT,
  RAW_TALLY,
  RAW_SEGMENT,
  RAW_TENANCY,
  RAW_COUNTS,
  RAW_WARNING,
  RAW_ROOM,          // see paths.h
  RAW_PACKED_CELLS,  // the same
  RAW_QUESTION,      // see mailbox.h
  RAW_TIMES,         // see times.h
  RAW_REGION,        // see regions.h, for these two
  RAW_REGION_END,
  RAW_STRETCHES,  // see stretches.h
  // Only a RawRecord: from now on, a log that inherits this one's counters may start at any time. If it comes first,
  // the log is the legacy of an image: it has only units, cuts and tallies, of which few may be used.
  RAW_BEQUEST,
  RAW_HEAP,  // see heap.h, for these two
  RAW_HEAP_ITEMS,
  RAW_METRIC,  // see tools.h, for these four
  RAW_CONTEXT,
  RAW_OBJECT,
  RAW_CHARGES,
  RAW_EVENT_ITEMS,  // see events.h, for these two
  RAW_NODE_EVENTS,
  RAW_CODE_NAME,  // see code_names.h, for these two
  RAW_CODE_LINES,
} RawType;

// An extent in which `record` keeps the folded counts of finished threads (see import/counts/digests.h). These replace
// all that the threads' tenancies hold. `record` may then punch out their banks, and make runs of their records into
// one of the type RAW_ERASED. It does so under an open file description lock, which other readers hold shared.
typedef struct {
  uint64_t previous;  // offset of the one before, or 0
  uint64_t size;      // of the bytes that follow
  uint64_t hash;      // of those
} RawDigest;

enum { RAW_ERASED = 0x100 };

typedef struct {
  uint32_t size;  // a multiple of 8, this header included
  uint32_t type;  // RawType
} RawRecord;

typedef enum {
  RAW_ORIGIN_FIRST,
  RAW_ORIGIN_FORK,  // also vfork, and any clone that is not a thread
  RAW_ORIGIN_EXEC,
} RawOrigin;

typedef enum {
  RAW_END_NONE,       // still running, or killed from outside
  RAW_END_EXIT,       // status is the exit status
  RAW_END_CRASH,      // status is the signal
  RAW_END_EXECING,    // about to exec: followed if a later process names this one as its parent, with RAW_ORIGIN_EXEC
  RAW_END_NATIVE,     // became a program that runs natively; a warning says why, unless --no-children asked for it
  RAW_END_UNWATCHED,  // no probe would see it end
  RAW_END_AWAITED,    // a probe sees only a call of exit
  RAW_END_DETACHED,   // `record --pid` has left it
  RAW_END_FAILED,     // census ended it: see RawHeader.failure
} RawEnd;

// One program image in one process: fork and exec each start a new one.
typedef struct {
  RawRecord record;
  uint32_t id;
  uint32_t parent;  // the process that forked, or the image before exec; 0 for the first
  uint32_t pid;
  uint32_t shown_pid;  // what getpid gave it under --reproducible, or 0; updated in place
  uint32_t origin;     // RawOrigin
  uint32_t end;        // RawEnd; updated in place, after status
  uint32_t status;
  uint32_t live_threads;  // updated in place. With RAW_END_EXIT and 0 here, this process's counts are final.
  uint32_t argument_count;
  // Strings that each end in NUL: the name given to exec (a script's, for a script), the absolute path of the ELF
  // program, then the arguments. Long argument lists are cut short.
  char strings[];
} RawProcess;

typedef struct {
  RawRecord record;
  uint32_t id;
  uint32_t process;
  uint32_t tid;
  uint32_t unused;
  char name[16];  // as in /proc/PID/comm; updated in place, and may lack the NUL
} RawThread;

typedef enum {
  RAW_MAPPING_FILE,       // data is the path, with a NUL; the file may be gone, replaced or not ELF
  RAW_MAPPING_ANONYMOUS,  // generated code; data is empty
  RAW_MAPPING_VDSO,       // data is the image, end - start bytes
} RawMappingKind;

// In the id of a mapping whose translations may go into an image.
enum { RAW_MAPPING_LASTS = 1 };

// Memory that code ran from. The engine's ids hold for a log and those that inherit from it, and not across the run. A
// file's mapping is recorded when it becomes executable, so that symbols can be read early.
typedef struct {
  RawRecord record;
  uint32_t id;
  uint16_t kind;          // RawMappingKind
  uint16_t is_inherited;  // its id is from an image, whose legacy names it
  TargetAddress start, end;
  uint64_t file_offset;                         // of start
  uint64_t device, inode, file_size, mtime_ns;  // as fstat gave them at the time
  char data[];
} RawMapping;

// A unit is a flow graph. Each block has an `in` and an `out` vertex, and one more vertex stands for all that is
// outside the unit. A block has up to four arcs. The counted ones are enough to derive the rest, because what flows
// into a vertex flows out of it. A thread that was stopped from outside breaks that rule by one, in one unit.
typedef enum {
  RAW_ARC_ENTRY,  // outside to in
  RAW_ARC_BODY,   // in to out: the block's executions. Always present.
  RAW_ARC_TAKEN,  // out to the `in` of block `taken`: a branch taken, or any jump, call, return or system call
  RAW_ARC_NEXT,   // out to the `in` of block `next`: falling through
  RAW_ARC_KINDS,
} RawArc;

enum { RAW_OUTSIDE = 0xffff };

// Straight-line code; only its last instruction may transfer control. Blocks overlap freely, within and across units.
typedef struct {
  uint32_t offset;  // from the unit's base
  uint16_t size;
  uint16_t taken, next;  // block indexes, or RAW_OUTSIDE
  uint8_t arcs;          // bit N: arc N exists
  uint8_t counted;       // bit N: arc N has a counter
} RawBlock;

// It spares the importer the decoding.
typedef struct {
  uint8_t length : 4;
  uint8_t flow : 4;  // Flow
} RawStep;

// Its counters are numbered from first_counter, block by block and in RawArc order. It has at least one.
// The blocks are followed by their bytes, one block after another. With `has_steps`, a RawStep for each instruction
// follows each block's bytes.
typedef struct {
  RawRecord record;
  TargetAddress base;
  uint32_t mapping;
  uint32_t first_counter;
  uint16_t block_count;
  uint16_t has_steps;
  RawBlock blocks[];
} RawUnit;

// A place where threads left a unit by no arc, as when a signal was delivered; the counter says how often. The block's
// instructions before `offset` had completed, and the others had not.
//
// If past_body is 0, this is an arc from the block's `in` vertex to the outside, and the instructions before `offset`
// ran that much more often than the body. If it is 1, the arc is from the `out` vertex, and the instructions from
// `offset` on ran that much less often than the body.
typedef struct {
  RawRecord record;
  uint32_t counter;
  uint32_t unit;  // its first_counter
  uint16_t block;
  uint16_t offset;
  uint32_t past_body;
} RawCut;

typedef enum {
  RAW_TALLY_SYSCALL,         // subject is the x86-64 system call number
  RAW_TALLY_SYSCALL_32,      // subject is the i386 number, made by int $0x80
  RAW_TALLY_REP_ITERATIONS,  // subject is the instruction's address in the mapping
  RAW_TALLY_PREDICATE_TRUE,  // the same
  RAW_TALLY_SYSCALL_NS,      // the same
  RAW_TALLY_SYSCALL_CPU_NS,  // the same
} RawTallyKind;

// A counter with a meaning of its own. Several may have the same subject.
typedef struct {
  RawRecord record;
  uint32_t counter;
  uint16_t kind;  // RawTallyKind
  uint16_t unused;
  uint64_t subject;
  uint32_t mapping;  // or 0
} RawTally;

// Part of a bank: `count` 64-bit values, for the counters from first_counter on. Counters in no segment are zero.
typedef struct {
  RawRecord record;
  uint32_t bank;
  uint32_t first_counter;
  uint32_t count;
  uint32_t unused;
  uint64_t offset;  // in the raw file
} RawSegment;

// A thread counts into a bank, from zero. The values are the bank's, unless a RawCounts names the tenancy: then that
// holds them, and the bank may have a new tenant. A bank, its tenancies and their RawCounts are all in one log.
typedef struct {
  RawRecord record;
  uint32_t id;
  uint32_t bank;
  uint32_t thread;
  uint32_t region;  // see regions.h
} RawTenancy;

typedef struct __attribute__((packed)) {
  uint32_t counter;
  uint64_t value;
} RawCount;

// The nonzero values of a finished tenancy, packed: for each, how many zeros come before it, and then itself.
typedef struct {
  RawRecord record;
  uint32_t tenancy;
  uint32_t size;
  uint8_t bytes[];
} RawCounts;

// What a warning's cause left unseen: see Aspect in profile/profile.h.
typedef enum {
  RAW_GAP_NONE,
  RAW_GAP_COUNTS,
  RAW_GAP_PATHS,
  RAW_GAP_TIMES,
  RAW_GAP_KEPT_CALLS,
  RAW_GAP_ACCESSES
} RawGap;

typedef struct {
  RawRecord record;
  uint32_t process;
  uint32_t gap;  // RawGap
  char text[];   // one line for the user, with a NUL
} RawWarning;
