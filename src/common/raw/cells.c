// Each cell starts with a number that holds its form and one small field.
#include "raw/cells.h"

#include <stdlib.h>

#include "base/memory.h"

static void pack_node(CellPacker *packer, const RawNode *node) {
  uint64_t step = (uint64_t)node->callee << 32 | node->site;
  uint64_t slot = cells_slot_of(node, packer->slot_bits);
  bool is_new = packer->steps[slot] != step;
  pack_number(&packer->bytes, slot * CELL_FORMS + (is_new ? CELL_NEW_STEP : CELL_KNOWN_STEP));
  if (is_new) {
    pack_difference(&packer->bytes, (uint64_t)node->site - packer->latest.id);
    pack_difference(&packer->bytes, (uint64_t)node->callee - packer->latest.id);
  }
  packer->steps[slot] = step;
  uint8_t *next = pack_number_at(pack_room_for(&packer->bytes, 3), packer->next - node->parent);
  packer->bytes.count =
      (size_t)(pack_number_at(pack_number_at(next, node->instructions), node->calls) - packer->bytes.items);
}

static void pack_spot(CellPacker *packer, const RawSpot *spot) {
  bool moves = spot->mapping != packer->latest.mapping || spot->log_page != packer->latest.log_page;
  pack_number(&packer->bytes, (2 * (uint64_t)spot->kind + moves) * CELL_FORMS + CELL_SPOT);
  pack_difference(&packer->bytes, (uint64_t)spot->id - packer->latest.id);
  pack_difference(&packer->bytes, spot->address - packer->latest.address);
  if (moves) {
    pack_number(&packer->bytes, spot->mapping);
    pack_number(&packer->bytes, spot->log_page);
  }
  packer->latest = *spot;
}

static void pack_cell(CellPacker *packer, const RawCell *cell) {
  if (!packer->next) {
    packer->slot_bits = cells_slot_bits(cell->root.count);
    packer->steps = memory_zeroed((size_t)1 << packer->slot_bits, sizeof *packer->steps);
    pack_number(&packer->bytes, cell->root.count);
    pack_number(&packer->bytes, cell->root.running);
  } else if (cell->node.callee == RAW_CELL_REGION) {
    pack_number(&packer->bytes, (uint64_t)cell->region.id * CELL_FORMS + CELL_REGION);
  } else if (cell->node.callee == RAW_CELL_SPOT) {
    pack_spot(packer, &cell->spot);
  } else {
    pack_node(packer, &cell->node);
  }
}

void cells_pack(CellPacker *packer, const RawCell *cells, size_t count) {
  for (const RawCell *cell = cells; cell < cells + count; cell++, packer->next++) pack_cell(packer, cell);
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

void cells_unpack_rare(Unpacker *unpacker, uint64_t head, RawSpot *latest, UnpackedCell *result) {
  RawCell *cell = &result->cell;
  if (head % CELL_FORMS == CELL_NEW_STEP) {
    cell->node.site = latest->id + (uint32_t)unpack_difference(unpacker);
    cell->node.callee = latest->id + (uint32_t)unpack_difference(unpacker);
  } else if (head % CELL_FORMS == CELL_REGION) {
    cell->region.id = result->slot;
    cell->region.tag = RAW_CELL_REGION;
  } else {
    latest->tag = RAW_CELL_SPOT;
    latest->kind = result->slot / 2;
    latest->id += (uint32_t)unpack_difference(unpacker);
    latest->address += unpack_difference(unpacker);
    if (result->slot % 2) {
      latest->mapping = (uint32_t)unpack_number(unpacker);
      latest->log_page = (uint32_t)unpack_number(unpacker);
    }
    cell->spot = *latest;
  }
}
