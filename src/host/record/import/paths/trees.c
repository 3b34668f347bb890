// Notes where each generation is, packs those that the engine has not, and finds the places of their nodes.
#include "import/paths/trees.h"

#include <sys/param.h>

#include "base/search.h"

enum { CELLS_AT_ONCE = 2048 };

static uint64_t key_of(RawGeneration generation) { return (uint64_t)generation.tree << 32 | generation.first_number; }

static Generation *generation_for(Trees *trees, uint32_t log, RawGeneration of) {
  if (!map_get(&trees->generation_numbers, key_of(of))) {
    VECTOR_PUSH(&trees->all, (Generation){.of = of, .log = log});
    map_put(&trees->generation_numbers, key_of(of), trees->all.count);
  }
  return &trees->all.items[map_get(&trees->generation_numbers, key_of(of)) - 1];
}

void trees_add_room(Trees *trees, uint32_t log, const RawRoom *raw) {
  Generation *generation = generation_for(trees, log, raw->of);
  VECTOR_PUSH(&generation->room, (TreePart){raw->offset, raw->first_cell, raw->count});
}

void trees_add_packed(Trees *trees, uint32_t log, uint64_t offset, const RawPackedCells *raw) {
  Generation *generation = generation_for(trees, log, raw->of);
  VECTOR_PUSH(&generation->records, (TreePart){offset + offsetof(RawPackedCells, bytes), 0, raw->size});
  generation->is_packed = raw->is_last;
  if (raw->is_last) VECTOR_FREE(&generation->room);
}

size_t generation_bytes(const Generation *generation) {
  size_t bytes = generation->copy.size;
  VECTOR_EACH(part, &generation->records) bytes += part->count;
  return bytes;
}

// A running thread may have cells in a part that is not known yet. `left` is what the file could hold at most.
static void pack_room(Trees *trees, Generation *generation, uint64_t *left) {
  static RawCell cells[CELLS_AT_ONCE];
  uint64_t room = 0;
  VECTOR_EACH(part, &generation->room) {
    if (part->first_cell == room && part->offset >= RAW_HEADER_BYTES && part->count <= *left - room) {
      room += part->count;
      continue;
    }
    raw_reader_note_damage(trees->reader, "a part of a call tree is misplaced");
    break;
  }
  if (!room) return;
  RawCell root;
  raw_reader_copy(trees->reader, generation->room.items->offset, &root, sizeof root);
  uint32_t count = root.root.count = (uint32_t)MAX(MIN(MIN(root.root.count, room), RAW_MAX_CELLS), 1);
  *left -= count;
  CellPacker packer = {0};
  cells_pack(&packer, &root, 1);
  for (const TreePart *part = generation->room.items; packer.next < count;) {
    uint32_t done = packer.next - part->first_cell,
             more = MIN(MIN(part->count - done, count - packer.next), CELLS_AT_ONCE);
    raw_reader_copy(trees->reader, part->offset + done * sizeof *cells, cells, more * sizeof *cells);
    cells_pack(&packer, cells, more);
    part += done + more == part->count;
  }
  generation->copy = spill_add(trees->spill, packer.bytes.items, packer.bytes.count);
  cell_packer_free(&packer);
}

void trees_read(Trees *trees) {
  uint64_t left = MIN(raw_reader_header(trees->reader)->used, raw_reader_size(trees->reader)) / sizeof(RawCell);
  VECTOR_EACH(generation, &trees->all) {
    if (!generation->is_packed) pack_room(trees, generation, &left);
  }
}

static int compare_generations(const void *left, const void *right) {
  uint64_t a = key_of(((const Generation *)left)->of), b = key_of(((const Generation *)right)->of);
  return (a > b) - (a < b);
}

void trees_close(Trees *trees) {
  VECTOR_SORT(&trees->all, compare_generations);
  map_free(&trees->generation_numbers);
  for (size_t i = 0; i < trees->all.count; i++)
    trees->all.items[i].is_last =
        i + 1 == trees->all.count || trees->all.items[i + 1].of.tree != trees->all.items[i].of.tree;
}

NodePlace trees_find_place(const Trees *trees, uint32_t tree, uint32_t number) {
  uint64_t key = key_of((RawGeneration){.tree = tree, .first_number = number});
  size_t after = SEARCH(i, 0, trees->all.count, key_of(trees->all.items[i].of) <= key);
  const Generation *generation = after ? &trees->all.items[after - 1] : NULL;
  if (!generation || key - key_of(generation->of) >= generation->places.size / sizeof(NodePlace))
    return (NodePlace){.scope = PROFILE_NONE};
  NodePlace place = ((const NodePlace *)generation->places.bytes)[key - key_of(generation->of)];
  place.node = trees->profile_nodes[place.node];
  if (trees->profile_scopes && place.scope != PROFILE_NONE) place.scope = trees->profile_scopes[place.scope];
  return place;
}

void trees_free(Trees *trees) {
  VECTOR_EACH(generation, &trees->all) {
    VECTOR_FREE(&generation->room);
    VECTOR_FREE(&generation->records);
  }
  VECTOR_FREE(&trees->all);
  VECTOR_FREE(&trees->steps);
  map_free(&trees->generation_numbers);
  map_free(&trees->step_numbers);
  spill_free(&trees->merged);
  free(trees->profile_scopes);
  free(trees->profile_nodes);
}
