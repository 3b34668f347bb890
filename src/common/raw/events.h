// What --cycles leaves in the raw file. Each event is counted twice: by its instruction, and by its node. Counting each
// pair of the two would take far more room. All amounts are updated in place.
#pragma once

#include "base/machine.h"
#include "raw/format.h"

enum { RAW_EVENT_NODES = 128 };

typedef uint16_t RawEventAmounts[EVENT_KINDS];

// One thread's events at an instruction, in one region. An amount that outgrows its place moves to an item of its own,
// as `carried`. For a node's amount, that item has no address.
typedef struct {
  TargetAddress address;
  uint32_t mapping;
  uint32_t region;
  uint32_t node;  // stored last; 0 in an item not yet used. With an address, it only tells the scope.
  uint32_t carried_event;
  uint64_t carried;
  RawEventAmounts amounts;
} RawEventItem;

typedef struct {
  RawRecord record;
  uint32_t tree;
  uint32_t unused;
  RawEventItem items[];
} RawEventItems;

typedef struct {
  RawRecord record;
  uint32_t tree;
  uint32_t first_node;
  RawEventAmounts nodes[RAW_EVENT_NODES];
} RawNodeEvents;
