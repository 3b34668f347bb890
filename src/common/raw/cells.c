// Each cell starts with a number that holds its form and one small field.
#include "raw/cells.h"

#include <stdlib.h>

#include "base/memory.h"

enum { MAX_NUMBERS = 6 };  // of one cell

static uint8_t *pack_node(CellPacker *packer, uint8_t *next, const RawNode *node) {
  uint64_t step = (uint64_t)node->callee << 32 | node->site;
  uint64_t slot = step * 0x9e3779b97f4a7c15u >> (64 - packer->slot_bits);
  bool is_new = packer->steps[slot] != step;
  next = pack_number_at(next, slot * CELL_FORMS + (is_new ? CELL_NEW_STEP : CELL_KNOWN_STEP));
  if (is_new) next = pack_number_at(pack_number_at(next, node->site), node->callee);
  packer->steps[slot] = step;
  next = pack_number_at(next, packer->next - node->parent);
  return pack_number_at(pack_number_at(next, node->instructions), node->calls);
}

static uint8_t *pack_cell(CellPacker *packer, uint8_t *next, const RawCell *cell) {
  if (!packer->next) {
    packer->slot_bits = cells_slot_bits(cell->root.count);
    packer->steps = memory_zeroed((size_t)1 << packer->slot_bits, sizeof *packer->steps);
    return pack_number_at(pack_number_at(next, cell->root.count), cell->root.running);
  }
  if (cell->node.callee == RAW_CELL_REGION)
    return pack_number_at(next, (uint64_t)cell->region.id * CELL_FORMS + CELL_REGION);
  if (cell->node.callee != RAW_CELL_SPOT) return pack_node(packer, next, &cell->node);
  const RawSpot *spot = &cell->spot;
  next = pack_number_at(pack_number_at(next, (uint64_t)spot->kind * CELL_FORMS + CELL_SPOT), spot->id);
  return pack_number_at(pack_number_at(pack_number_at(next, spot->mapping), spot->log_page), spot->address);
}

void cells_pack(CellPacker *packer, const RawCell *cells, size_t count) {
  uint8_t *next = pack_room_for(&packer->bytes, count * MAX_NUMBERS);
  for (const RawCell *cell = cells; cell < cells + count; cell++, packer->next++) next = pack_cell(packer, next, cell);
  packer->bytes.count = (size_t)(next - packer->bytes.items);
}

void cell_packer_free(CellPacker *packer) {
  VECTOR_FREE(&packer->bytes);
  free(packer->steps);
}

RawRoot cells_unpack_root(Unpacker *unpacker) {
  RawRoot root = {.count = (uint32_t)unpack_number(unpacker)};
  root.running = (uint32_t)unpack_number(unpacker);
  return root;
}

void cells_unpack_rare(Unpacker *unpacker, uint64_t head, UnpackedCell *result) {
  RawCell *cell = &result->cell;
  if (head % CELL_FORMS == CELL_NEW_STEP) {
    cell->node.site = (uint32_t)unpack_number(unpacker);
    cell->node.callee = (uint32_t)unpack_number(unpacker);
  } else if (head % CELL_FORMS == CELL_REGION) {
    cell->region.id = result->slot;
    cell->region.tag = RAW_CELL_REGION;
  } else {
    cell->spot = (RawSpot){.kind = result->slot, .id = (uint32_t)unpack_number(unpacker), .tag = RAW_CELL_SPOT};
    cell->spot.mapping = (uint32_t)unpack_number(unpacker);
    cell->spot.log_page = (uint32_t)unpack_number(unpacker);
    cell->spot.address = unpack_number(unpacker);
  }
}
