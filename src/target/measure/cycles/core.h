// The state of the core that one thread runs on. It lies at a fixed distance from GS, and starts as zeros.
//
// This folder's functions are safe in a callout unless noted. They take the engine lock only to get more memory.
#pragma once

#include "engine/process.h"
#include "raw/events.h"

enum {
  SLOTS = 1 << 16,  // inserted code cuts an index down to this with one movzx
  STREAMS = 64,
  GUESSES = 1 << 17,
  RETURN_STACK_BYTES = 256,
  SIDE_TABLE_ENTRIES = 4096,
  NODE_PAGES = (8 << 20) / RAW_EVENT_NODES,
};

// An instruction that has inserted code, and one of its accesses.
typedef struct {
  TargetAddress address;
  uint32_t mapping;
  uint16_t ahead;  // its access's stamp, less the clock
  uint16_t size;
  uint8_t holder;  // the Register that has the access's address
  uint8_t kind;    // UseKind
} Site;

typedef enum { USE_LOAD, USE_STORE, USE_PREFETCH, USE_STRING, USE_FETCH } UseKind;

// A first-level cache with exact LRU. A line that it holds is nearly always in the slot of its number's low bits, where
// inserted code finds its tag and stamps it with the time. So only a miss leaves the straight path. If two lines want
// one slot, the older waits in its way's own place, after the slots.
typedef struct {
  uint64_t clock;                                  // a block adds its accesses at the last of them
  uint8_t waiting[MACHINE_MAX_FIRST_LINES];        // by set
  uint32_t places[MACHINE_MAX_FIRST_LINES];        // by set and way
  uint64_t tags[SLOTS + MACHINE_MAX_FIRST_LINES];  // see tag_of; 0 for none
  uint64_t apart[256];                             // or a processor may take a tag's load for one of its stamp
  uint64_t stamps[SLOTS + MACHINE_MAX_FIRST_LINES];
} FirstLevel;

// With an address that is scaled to 256 for a line, the sum is below 256 just if the address is in the line.
enum { TAG_BITS = 8 };
static inline uint64_t tag_of(uint64_t line) { return -(line << TAG_BITS); }

// The misses of one page.
typedef struct {
  uint64_t page, line;
  int64_t stride;
} MissStream;

typedef struct {
  uint16_t tag;
  uint8_t last_run, repeats;
} BranchNote;

typedef struct {
  uint32_t key, target;
} TargetNote;

// See branches.h.
typedef struct {
  uint32_t history, path, last_target, return_top;
  uint32_t returns[RETURN_STACK_BYTES / sizeof(uint32_t)];
  uint16_t runs[SLOTS];
  uint32_t targets[SLOTS];
  BranchNote notes[SLOTS / 2];
  uint16_t target_tags[SLOTS];
  uint8_t biases[SIDE_TABLE_ENTRIES];
  TargetNote successors[SIDE_TABLE_ENTRIES];
  uint32_t latest_targets[SIDE_TABLE_ENTRIES];
} Predictor;

// Where the thread's events go.
typedef struct {
  RawEventItem **items;  // a hash table
  size_t mask, count, taken;
  RawEventItem *next, *end;
  _Alignas(PAGE) RawEventItem *guesses[GUESSES];  // by where a site lies, so that neighbours share a cache line
  size_t node_page_count;
  RawEventAmounts *node_pages[NODE_PAGES];
} Accounts;

typedef struct Core {
  uint64_t window_end;  // until this time on the data cache's clock, a miss overlaps the one before
  uint64_t drops_seen;
  Site call;  // the system call that is under way
  TargetAddress postponed_call;
  HeapReference string;       // the latest REP instruction
  uint64_t scaled, kept_rcx;  // for inserted code
  MissStream streams[STREAMS];
  Predictor predictor;
  FirstLevel code, data;
  Accounts accounts;
  _Alignas(64) uint32_t second_level[MACHINE_MAX_PRIVATE_LINES], tlb[MACHINE_MAX_PRIVATE_LINES];
} Core;

_Static_assert(THREAD_CORE + sizeof(Core) <= THREAD_TREE, "the core must fit");

static inline Core *core_of(Thread *thread) { return (Core *)((uint8_t *)thread + THREAD_CORE); }
static inline const CacheShape *shape_of(CacheKind kind) { return &run.plan.geometry.caches[kind]; }
#define IN_CORE(member) (THREAD_CORE + offsetof(Core, member))
