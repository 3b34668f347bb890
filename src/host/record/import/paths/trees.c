// Notes where each generation is, packs those that the engine has not, and finds the places of their nodes.
#include "import/paths/trees.h"

#include <sys/param.h>

#include "base/search.h"

enum { CELLS_AT_ONCE = 2048, PACKED_CELL_BYTES = 7 };

static uint64_t key_of(RawGeneration generation) { return (uint64_t)generation.tree << 32 | generation.first_number; }

static Generation *generation_for(Trees *trees, uint32_t log, RawGeneration of) {
  if (!map_get(&trees->generation_numbers, key_of(of))) {
    VECTOR_PUSH(&trees->all, (Generation){.of = of, .log = log});
    map_put(&trees->generation_numbers, key_of(of), trees->all.count);
  }
  return &trees->all.items[map_get(&trees->generation_numbers, key_of(of)) - 1];
}

void trees_add_room(Trees *trees, uint32_t log, const RawRoom *raw, bool is_guests) {
  Generation *generation = generation_for(trees, log, raw->of);
  generation->is_guests = is_guests;
  VECTOR_PUSH(&generation->room, (TreePart){raw->offset, raw->first_cell, raw->count});
}

void trees_add_packed(Trees *trees, uint32_t log, uint64_t offset, const RawPackedCells *raw) {
  Generation *generation = generation_for(trees, log, raw->of);
  VECTOR_PUSH(&generation->records, (TreePart){offset + offsetof(RawPackedCells, bytes), 0, raw->size});
  generation->is_packed |= raw->is_last != 0;
  if (raw->is_last) VECTOR_FREE(&generation->room);
}

size_t generation_cells(const Generation *generation) {
  if (!generation->is_packed && generation->root.count) return generation->root.count;
  size_t bytes = 0, room = 0;
  VECTOR_EACH(part, &generation->records) bytes += part->count;
  VECTOR_EACH(part, &generation->room) room += part->count;
  return MAX(bytes / PACKED_CELL_BYTES, room);
}

// A running thread may have cells in a part that is not known yet. All rooms together must fit in the file.
RawRoot trees_read_root(Trees *trees, const Generation *generation) {
  uint64_t used, room = 0;
  raw_reader_copy(trees->reader, offsetof(RawHeader, used), &used, sizeof used);
  uint64_t most = MIN(used, raw_reader_size(trees->reader)) / sizeof(RawCell);
  VECTOR_EACH(part, &generation->room) {
    if (part->first_cell != room || part->offset < RAW_HEADER_BYTES) {
      raw_reader_note_damage(trees->reader, "a part of a call tree is misplaced");
      break;
    }
    room += part->count;
  }
  RawRoot root = {0};
  if (room) raw_reader_copy(trees->reader, generation->room.items->offset, &root, sizeof root);
  root.count = (uint32_t)MAX(MIN(MIN(root.count, room), RAW_MAX_CELLS), 1);
  if (trees->settled_cells + root.count <= most) return root;
  raw_reader_note_damage(trees->reader, "a part of a call tree is misplaced");
  return (RawRoot){.count = 1};
}

void trees_read_cells(Trees *trees, const Generation *generation, uint32_t first, uint32_t count, RawCell *cells) {
  for (const TreePart *part = generation->room.items; count; part++) {
    if (first - part->first_cell >= part->count) continue;
    uint32_t done = first - part->first_cell, more = MIN(part->count - done, count);
    raw_reader_copy(trees->reader, part->offset + done * sizeof *cells, cells, more * sizeof *cells);
    first += more;
    cells += more;
    count -= more;
  }
}

void trees_settle(Trees *trees, Generation *generation) {
  generation->root = trees_read_root(trees, generation);
  trees->settled_cells += generation->root.count;
}

static void copy_room(Trees *trees, Generation *generation) {
  static RawCell cells[CELLS_AT_ONCE];
  CellPacker packer = {0};
  cells_pack(&packer, &(RawCell){.root = generation->root}, 1);
  for (uint32_t more; (more = MIN(generation->root.count - packer.next, CELLS_AT_ONCE));) {
    trees_read_cells(trees, generation, packer.next, more, cells);
    cells_pack(&packer, cells, more);
  }
  generation->copy = spill_add(trees->spill, packer.bytes.items, packer.bytes.count);
  cell_packer_free(&packer);
}

void trees_read(Trees *trees, const Tasks *tasks) {
  VECTOR_EACH(generation, &trees->all) {
    if (generation->is_packed || generation->root.count) continue;
    trees_settle(trees, generation);
    const Process *process = tasks_process_of_thread(tasks, generation->of.thread);
    if (!process || !process_is_over(process) || generation->is_guests) copy_room(trees, generation);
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
