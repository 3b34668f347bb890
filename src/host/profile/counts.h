// Reading and writing the packed counts of a scope.
#pragma once

#include "base/spill.h"
#include "profile/profile.h"

// A nonzero count of a block or a tally.
typedef struct {
  uint32_t index;
  uint64_t count;  // a block's executions, or a tally's value
  uint64_t taken;  // how often a block's conditional branch was taken; it fell through the other times
} Count;

typedef struct {
  Unpacker unpacker;
  Count count;
} CountReader;

// for (CountReader reader = counts_read(scope->blocks); counts_next(&reader);) use(reader.count);
static inline CountReader counts_read(Packed packed) { return (CountReader){.unpacker = unpack(packed)}; }

static inline bool counts_next(CountReader *reader) {
  if (unpack_done(&reader->unpacker)) return false;
  uint64_t head = unpack_number(&reader->unpacker);
  reader->count.index += (uint32_t)(head >> 1);
  reader->count.count = unpack_number(&reader->unpacker);
  reader->count.taken = head & 1 ? unpack_number(&reader->unpacker) : 0;
  return true;
}

// A zeroed one is empty.
typedef struct {
  Packer packer;
  uint32_t index;
} CountWriter;

// Indexes should rise: others take more room, and a profile file may not have them.
static inline __attribute__((always_inline)) void counts_append(CountWriter *writer, Count count) {
  uint64_t head = (uint64_t)(count.index - writer->index) << 1 | (count.taken != 0);
  uint8_t *end = pack_number_at(pack_number_at(pack_room_for(&writer->packer, 3), head), count.count);
  end = pack_number_at(end, count.taken) - !count.taken;
  writer->packer.count = (size_t)(end - writer->packer.items);
  writer->index = count.index;
}

// Moves what was appended into the arena. The writer is then empty, but keeps its packer's memory.
static inline Packed counts_keep(CountWriter *writer, Arena *arena) {
  Packed packed = {arena_copy(arena, writer->packer.items, writer->packer.count), writer->packer.count};
  writer->packer.count = writer->index = 0;
  return packed;
}

// The same, into a spill.
static inline Packed counts_spill(CountWriter *writer, Spill *spill) {
  Packed packed = spill_add(spill, writer->packer.items, writer->packer.count);
  writer->packer.count = writer->index = 0;
  return packed;
}
