// Reading and writing the packed parts of a ProfileEvents.
#pragma once

#include "base/machine.h"
#include "base/packed.h"

// Those with the same place may repeat, and add up. A reader must check the place.
typedef struct {
  uint64_t place;   // in the code, a block plus one, or 0 if none holds the instruction; on the paths, a node
  uint64_t offset;  // of the instruction in its block
  Events events;    // those that have an amount
  uint64_t amounts[EVENT_KINDS];
} EventCounts;

static inline void event_counts_pack(Packer *packer, const EventCounts *counts) {
  pack_number(packer, counts->place);
  pack_number(packer, counts->offset);
  pack_number(packer, counts->events);
  for (Events left = counts->events; left; left &= left - 1) pack_number(packer, counts->amounts[__builtin_ctz(left)]);
}

// False at the end.
static inline bool event_counts_unpack(Unpacker *unpacker, EventCounts *counts) {
  if (unpack_done(unpacker)) return false;
  counts->place = unpack_number(unpacker);
  counts->offset = unpack_number(unpacker);
  counts->events = (Events)unpack_number(unpacker) & ((1U << EVENT_KINDS) - 1);
  for (Events left = counts->events; left; left &= left - 1)
    counts->amounts[__builtin_ctz(left)] = unpack_number(unpacker);
  return !unpacker->failed;
}
