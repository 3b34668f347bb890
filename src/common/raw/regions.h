// Regions in the raw file. A thread counts into one at a time, which its tenancies, trees and times name by id.
//
// Ids rise with time. So a RawRegionEnd settles, for the threads that it covers, every region with a lower id that no
// earlier one has; and those threads go on in regions with higher ids.
#pragma once

#include "raw/format.h"

enum {
  RAW_MAX_REGIONS = 10000,  // and as many ends
  RAW_MAX_REGION_NAME = 255,
  RAW_MAX_DUMP_NAME = 4095,  // with plan.as_valgrind
  RAW_MAX_FUNCTION_TRIGGERS = 12,
};

// Besides these and 0, in which a run without triggers starts, each id has a RawRegion.
#define RAW_REGION_UNCOUNTED UINT32_MAX
#define RAW_REGION_STOPPED (UINT32_MAX - 1)  // after a stop, in a run without triggers

typedef enum {
  RAW_REGION_UNMARKED,  // like 0: outside every region, unless an emit ends it
  RAW_REGION_NUMBERED,
  RAW_REGION_NAMED,  // one with all others of its name
} RawRegionKind;

typedef struct {
  RawRecord record;
  uint32_t id;
  uint32_t kind;     // RawRegionKind
  uint64_t entries;  // updated in place
  char name[];       // with a NUL
} RawRegion;

typedef enum {
  RAW_END_EMIT,       // keeps the regions, and gives its name to those that have none
  RAW_END_ZERO,       // discards them; in a run without triggers, they become the outside
  RAW_END_SET_ASIDE,  // the same, but only for the unmarked
} RawRegionFate;

typedef struct {
  RawRecord record;
  uint32_t id;
  uint32_t fate;      // RawRegionFate
  uint32_t covers;    // the id of a thread, or of a process
  uint32_t action;    // the RawAction that caused it, or 0 for a marker or a request
  uint32_t function;  // of that action: RawTriggerFunction.number
  char name[];        // with a NUL
} RawRegionEnd;

// With plan.stand_in: what a call of a function does, unless another call of it is open.
typedef enum {
  RAW_TOGGLES = 1 << 0,  // at its start, and again at its end
  RAW_DUMPS_BEFORE = 1 << 1,
  RAW_ZEROES_BEFORE = 1 << 2,
  RAW_DUMPS_AFTER = 1 << 3,
} RawAction;
enum { RAW_ACTIONS = 4 };

// The answer to a question about RAW_TOPIC_TRIGGERS is an array of these.
typedef struct {
  uint64_t offset;    // of a function's entry, in the file
  uint32_t triggers;  // bit N: it matches the Nth trigger of kind RAW_TRIGGER_FUNCTION. With plan.stand_in, RawActions.
  uint32_t number;    // by which `record` knows its name
} RawTriggerFunction;
