// Cells come back as they were packed, however the packing is divided.
#include "raw/cells.h"

#include "unit.h"

enum { COUNT = 50000 };

static RawCell random_cell(uint64_t *seed, uint32_t index) {
  uint64_t large = random_below(seed, UINT64_MAX) >> random_below(seed, 64), form = random_below(seed, 10);
  if (form == 0) return (RawCell){.region = {.id = (uint32_t)large, RAW_CELL_REGION}};
  if (form == 1)
    return (RawCell){.spot = {large, index, index / 2, index % RAW_SPOT_KINDS, .id = ~index, RAW_CELL_SPOT}};
  return (RawCell){.node = {large, large >> 9, (uint32_t)random_below(seed, index),
                            .site = (uint32_t)random_below(seed, 300),
                            .callee = RAW_FIRST_SPOT + (uint32_t)random_below(seed, 300)}};
}

static void cells_come_back(void **state) {
  (void)state;
  static RawCell cells[COUNT] = {{.root = {.count = COUNT, .running = 640}}}, slots[1 << CELL_MAX_SLOT_BITS];
  uint64_t seed = 1;
  for (uint32_t i = 1; i < COUNT; i++) cells[i] = random_cell(&seed, i);
  CellPacker packer = {0};
  while (packer.next < COUNT) cells_pack(&packer, cells + packer.next, 1 + random_below(&seed, COUNT - packer.next));

  Unpacker unpacker = unpack((Packed){packer.bytes.items, packer.bytes.count});
  RawSpot latest = {0};
  RawRoot root = cells_unpack_root(&unpacker);
  assert_memory_equal(&root, &cells[0], sizeof root);
  for (uint32_t i = 1; i < COUNT; i++) {
    UnpackedCell found = {0};
    cells_unpack(&unpacker, i, &latest, &found);
    if (found.is_new) slots[found.slot] = found.cell;
    if (found.is_node) found.cell.node.site = slots[found.slot].node.site;
    if (found.is_node) found.cell.node.callee = slots[found.slot].node.callee;
    assert_memory_equal(&found.cell, &cells[i], sizeof found.cell);
  }
  assert_true(!unpacker.left && !unpacker.failed);
  cell_packer_free(&packer);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(cells_come_back)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
