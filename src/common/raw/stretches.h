// Blocks per call path in the raw file. A stretch is straight-line code, and a group is a few stretches that tend to
// run together. A row says how often each stretch of a group ran in one node. Stretches overlap, and a group may have
// many rows for a node: an instruction's count is the sum of them all.
#pragma once

#include "base/packed.h"
#include "raw/format.h"

enum { RAW_GROUP_STRETCHES = 14, RAW_ROW_BYTES = 16 << 10 };

typedef struct {
  TargetAddress address;
  uint32_t mapping, size;
} RawStretch;

typedef struct {
  uint32_t node;   // its distance in bytes from its generation's root
  uint32_t group;  // stored last; 0 where the rows end
  uint64_t count : 8;
  int64_t next : 56;  // the engine's own
  int64_t runs[];     // updated in place
} RawRow;

typedef enum {
  RAW_STRETCH_GROUP,  // RawStretch[]. Its id holds for its log and those that inherit from that.
  RAW_LIVE_ROWS,      // RAW_ROW_BYTES of RawRow. All of it is updated in place: once packed, it takes a new id.
  RAW_PACKED_ROWS,    // these replace the live ones with the same id
} RawStretchesKind;

typedef struct {
  RawRecord record;
  uint32_t kind;                // RawStretchesKind
  uint32_t id;                  // 0 for live rows that are not in use
  uint32_t tree, first_number;  // of rows: see RawGeneration
  uint32_t size;                // of `bytes`
  uint32_t unused;
  uint8_t bytes[];
} RawStretches;

static inline size_t raw_row_size(size_t count) { return sizeof(RawRow) + count * sizeof(int64_t); }

// The row at that distance among live ones, or NULL at their end.
static inline RawRow *raw_row_at(const RawStretches *live, size_t at) {
  RawRow *row = (RawRow *)(live->bytes + at);
  return at + sizeof *row <= RAW_ROW_BYTES && row->group && at + raw_row_size(row->count) <= RAW_ROW_BYTES ? row : NULL;
}

// Each row becomes its node as a difference from the last, its group, its count and its runs. Returns the bytes read.
static inline size_t raw_rows_pack(Packer *packer, const RawStretches *live) {
  size_t at = 0;
  uint64_t node = 0;
  for (const RawRow *row; (row = raw_row_at(live, at)); at += raw_row_size(row->count), node = row->node) {
    pack_difference(packer, row->node - node);
    uint8_t *next = pack_room_for(packer, 2 + (size_t)row->count);
    next = pack_number_at(pack_number_at(next, row->group), row->count);
    for (size_t i = 0; i < row->count; i++) next = pack_number_at(next, (uint64_t)row->runs[i]);
    packer->count = (size_t)(next - packer->items);
  }
  return at;
}
