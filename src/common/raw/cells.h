// Packs a generation of a call tree into about seven bytes for each node, and reads it back.
//
// Both sides keep the same small table of the steps that they have lately seen, so most nodes name their site and
// callee by a slot, and the reader can keep there whatever it has worked out about that step. Spots, and the
// steps that name them, are given by how they differ from the latest spot, which starts as zeros.
#pragma once

#include "base/packed.h"
#include "raw/paths.h"

// Start with a zeroed one, and free it with cell_packer_free. `bytes` may be emptied between calls.
typedef struct {
  Packer bytes;
  uint64_t *steps;
  RawSpot latest;
  unsigned slot_bits;
  uint32_t next;  // index
} CellPacker;

// Appends the next cells of a generation. The root comes first, and says how many there are.
void cells_pack(CellPacker *packer, const RawCell *cells, size_t count);
void cell_packer_free(CellPacker *packer);

typedef struct {
  RawCell cell;  // a node's site and callee are there only if they are new to its slot
  uint32_t slot;
  bool is_node, is_new;
} UnpackedCell;

enum { CELL_MAX_SLOT_BITS = 16 };
enum { CELL_KNOWN_STEP, CELL_NEW_STEP, CELL_SPOT, CELL_REGION, CELL_FORMS };

static inline unsigned cells_slot_bits(uint32_t count) {
  return count >> CELL_MAX_SLOT_BITS ? CELL_MAX_SLOT_BITS : 32 - (unsigned)__builtin_clz(count | 1);
}

static inline uint32_t cells_slot_of(const RawNode *node, unsigned bits) {
  return (uint32_t)(((uint64_t)node->callee << 32 | node->site) * 0x9e3779b97f4a7c15u >> (64 - bits));
}

// Nothing that these give has been checked.
RawRoot cells_unpack_root(Unpacker *unpacker);
void cells_unpack_rare(Unpacker *unpacker, uint64_t head, RawSpot *latest, UnpackedCell *result);

static inline void cells_unpack(Unpacker *unpacker, uint32_t index, RawSpot *latest, UnpackedCell *result) {
  uint64_t head = unpack_number(unpacker);
  result->slot = (uint32_t)(head / CELL_FORMS);
  result->is_new = head % CELL_FORMS == CELL_NEW_STEP;
  result->is_node = head % CELL_FORMS <= CELL_NEW_STEP;
  if (head % CELL_FORMS != CELL_KNOWN_STEP) cells_unpack_rare(unpacker, head, latest, result);
  if (!result->is_node) return;
  result->cell.node.parent = index - (uint32_t)unpack_number(unpacker);
  result->cell.node.instructions = unpack_number(unpacker);
  result->cell.node.calls = unpack_number(unpacker);
}
