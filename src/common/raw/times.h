// Times in the raw file. Each thread writes a series of items for each region, and keeps updating them in place, so
// the calls that are open when it is killed can still be closed.
//
// A tick is one of the time-stamp counter. A reading is the counter's value; every other number of ticks is a duration
// from which census's own cost has been taken. An item refers to another of its series by that one's address in the
// target, or 0.
#pragma once

#include <stdbool.h>

#include "raw/format.h"

enum {
  RAW_DEFAULT_MAX_CALLS = 1000000,
  RAW_MAX_OPEN_SPANS = 1 << 17,  // per stack
  RAW_MAX_ARGUMENTS = 64,
  RAW_MAX_STRING_BYTES = 16 << 20,
  RAW_ROW_BITS = 4,
  RAW_ROW_BUCKETS = 1 << RAW_ROW_BITS,
};

static inline uint64_t raw_read_ticks(void) { return __builtin_ia32_rdtsc(); }
static inline uint64_t raw_max_calls_of_one(uint64_t max_calls) { return max_calls / 10 + (max_calls % 10 != 0); }

// Room for items, which follow one another up to the first whose size is zero. A series starts with a RawTimeHead.
typedef struct {
  RawRecord record;
  uint32_t series;
  uint32_t thread;
  uint32_t region;
  uint32_t unused;
  TargetAddress address;  // of `items`
  uint64_t items[];
} RawTimes;

typedef enum { RAW_ITEM_HEAD, RAW_ITEM_TIMER, RAW_ITEM_ROW, RAW_ITEM_SPAN, RAW_ITEM_CALL } RawItemKind;

typedef struct {
  uint16_t size;  // a multiple of 8; stored last
  uint8_t kind;   // RawItemKind
  uint8_t flags;  // of that kind
} RawItem;

typedef enum {
  RAW_HEAD_ENDED = 1 << 0,       // at last_reading
  RAW_HEAD_TOO_DEEP = 1 << 1,    // calls past RAW_MAX_OPEN_SPANS were not timed
  RAW_HEAD_RUN_CAPPED = 1 << 2,  // calls past the run's limit were not kept
  RAW_HEAD_ONE_CAPPED = 1 << 3,  // nor those past the limit for one function
} RawHeadFlag;

typedef struct {
  RawItem item;
  uint64_t last_reading;  // the time since then is owed to `running`
  TargetAddress running;  // a RawSpan
} RawTimeHead;

typedef enum { RAW_TIMED_FUNCTION, RAW_TIMED_LOOP, RAW_TIMED_BLOCK, RAW_TIMED_PATH } RawTimed;

// The sums of the closed spans of one function, loop, block or call path.
typedef struct {
  RawItem item;
  uint32_t timed;  // RawTimed
  uint32_t mapping;
  uint32_t node;          // of a path: in the tree of this thread and region
  TargetAddress address;  // of the function, the loop's header or the block
  uint64_t count;         // of the spans that began
  uint64_t ticks;         // of the outermost spans
  uint64_t self_ticks;
  uint64_t least_ticks, most_ticks;  // of those that ended; the first is UINT64_MAX until one does
} RawTimer;

// Part of a timer's histogram: the buckets from row * RAW_ROW_BUCKETS on.
typedef struct {
  RawItem item;
  uint32_t row;
  TargetAddress timer;
  TargetAddress next;  // the runtime's own
  uint64_t counts[RAW_ROW_BUCKETS];
} RawTimeRow;

typedef enum {
  RAW_SPAN_OPEN = 1 << 0,
  RAW_SPAN_INHERITED = 1 << 1,       // it began in the parent process, so its whole duration is not known
  RAW_SPAN_RECURSIVE = 1 << 2,       // it is inside another span of its timer
  RAW_SPAN_PATH_RECURSIVE = 1 << 3,  // the same for its path's
} RawSpanFlag;

typedef struct {
  uint64_t ticks;
  uint64_t callee_ticks;  // the part that was spent in timed functions
  uint64_t instructions;
} RawCost;

// A call that has not returned, or a stay in a loop or block. Only those of the running stack are open.
typedef struct {
  RawItem item;
  uint32_t depth;  // one more than its parent's
  TargetAddress parent, timer, path_timer, call;
  TargetAddress child;  // the runtime's own
  RawCost cost;         // since it was opened, without that of the spans that are open inside it
  RawCost earlier;      // before its stack was last switched away from; its timers have that already
} RawSpan;

enum { RAW_CALL_RETURNED = 1 << 0 };

// A call that is kept. It is written on entry, and completed when its span ends.
typedef struct {
  RawItem item;
  uint32_t depth;  // how many timed calls it is inside
  TargetAddress timer;
  uint64_t start_reading, end_reading;
  RawCost cost;
  uint64_t known;     // bit N: values[N] could be read
  uint64_t values[];  // for each parameter: its bits, cut to its size, or a string's length
} RawCall;

// Buckets are at most a sixteenth as wide as the values in them.
static inline uint32_t raw_bucket_of(uint64_t ticks) {
  if (ticks < RAW_ROW_BUCKETS) return (uint32_t)ticks;
  uint32_t shift = 63 - RAW_ROW_BITS - (uint32_t)__builtin_clzll(ticks);
  return shift * RAW_ROW_BUCKETS + (uint32_t)(ticks >> shift);
}

enum { RAW_BUCKETS = (64 - RAW_ROW_BITS + 1) * RAW_ROW_BUCKETS };

static inline uint64_t raw_bucket_middle(uint32_t bucket) {
  if (bucket < RAW_ROW_BUCKETS) return bucket;
  uint32_t shift = bucket / RAW_ROW_BUCKETS - 1;
  return ((uint64_t)(bucket - shift * RAW_ROW_BUCKETS) << shift) + ((uint64_t)1 << shift >> 1);
}

static inline void raw_timer_add(RawTimer *timer, const RawSpan *span, RawSpanFlag recursive) {
  if (!(span->item.flags & recursive)) timer->ticks += span->cost.ticks;
  timer->self_ticks += span->cost.ticks - span->cost.callee_ticks;
}

static inline void raw_cost_add(RawCost *sum, RawCost more) {
  sum->ticks += more.ticks;
  sum->callee_ticks += more.callee_ticks;
  sum->instructions += more.instructions;
}

// What a span refers to. Only `timer` is never NULL.
typedef struct {
  RawSpan *parent;
  RawTimer *timer, *path_timer;
  RawCall *call;
} RawSpanLinks;

// Hands a span's cost on, and moves it to `earlier`. The runtime does this as a span ends or its stack is left, and
// the importer for those that stayed open.
static inline void raw_span_close(RawSpan *span, RawSpanLinks links, uint64_t reading) {
  span->item.flags &= ~RAW_SPAN_OPEN;
  raw_timer_add(links.timer, span, RAW_SPAN_RECURSIVE);
  if (links.path_timer) raw_timer_add(links.path_timer, span, RAW_SPAN_PATH_RECURSIVE);
  raw_cost_add(&span->earlier, span->cost);
  if (links.call) {
    links.call->end_reading = reading;
    links.call->cost = span->earlier;
  }
  if (links.timer->timed == RAW_TIMED_FUNCTION) span->cost.callee_ticks = span->cost.ticks;
  if (links.parent) raw_cost_add(&links.parent->cost, span->cost);
}

// For a closed span that has ended. Returns whether its duration, `earlier.ticks`, belongs in the histogram.
static inline bool raw_span_end(const RawSpan *span, RawTimer *timer) {
  if (span->item.flags & RAW_SPAN_INHERITED || timer->timed == RAW_TIMED_BLOCK) return false;
  if (span->earlier.ticks < timer->least_ticks) timer->least_ticks = span->earlier.ticks;
  if (span->earlier.ticks > timer->most_ticks) timer->most_ticks = span->earlier.ticks;
  return true;
}
