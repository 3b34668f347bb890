// Turns spots into locations, and each pair of them into a step that all trees share.
#include "import/paths/tree_reader.h"

#include <sys/param.h>

typedef struct TreeSpot {
  Location location;
  uint32_t kind;  // RawSpotKind
} TreeSpot;

// A pair of spots that was seen lately: see raw/cells.h.
typedef struct TreeSlot {
  uint32_t site, callee;
  uint32_t step;  // plus one, or 0 until it is needed
} TreeSlot;

enum { CELLS_AT_ONCE = 2048 };

static const TreeSpot NOWHERE = {.location.space = PROFILE_NONE, .kind = RAW_SPOT_ENTRY};

static void note_damage(const TreeReader *reader) {
  raw_reader_note_damage(reader->trees->reader, "a call path is overwritten");
}

static Packed bytes_of(TreeReader *reader) {
  if (!reader->generation->is_packed) return reader->generation->copy;
  Packer *bytes = &reader->bytes;
  bytes->count = 0;
  VECTOR_EACH(part, &reader->generation->records) {
    VECTOR_RESERVE(bytes, bytes->count + part->count);
    raw_reader_copy(reader->trees->reader, part->offset, bytes->items + bytes->count, part->count);
    bytes->count += part->count;
  }
  return (Packed){bytes->items, bytes->count};
}

static void clear_slots(TreeReader *reader, unsigned bits) {
  reader->slots.count = (size_t)1 << bits;
  VECTOR_RESERVE(&reader->slots, reader->slots.count);
  memset(reader->slots.items, 0, reader->slots.count * sizeof *reader->slots.items);
}

static void start(TreeReader *reader, const Generation *generation) {
  spill_done_with(reader->trees->spill, reader->copy);
  reader->copy = generation->copy;
  reader->generation = generation;
  reader->cell = (TreeCell){0};
  reader->is_in_room = !generation->is_packed && !generation->copy.size;
  reader->batch.count = reader->batch_start = 0;
  reader->unpacker = unpack(bytes_of(reader));
  reader->latest_spot = (RawSpot){0};
  RawRoot root = reader->is_in_room ? generation->root : cells_unpack_root(&reader->unpacker);
  reader->count =
      (uint32_t)MIN(root.count, reader->is_in_room ? RAW_MAX_CELLS : MIN(RAW_MAX_CELLS, reader->unpacker.left + 1));
  reader->running = root.running / sizeof(RawCell);
  clear_slots(reader, cells_slot_bits(reader->count));
}

void tree_reader_open(TreeReader *reader, Trees *trees, const Generation *generation) {
  reader->trees = trees;
  reader->read_ahead = 0;
  start(reader, generation);
  if (reader->spot_numbers.capacity > 8 * (size_t)reader->count) map_free(&reader->spot_numbers);
  map_clear(&reader->spot_numbers);
  reader->spots.count = 0;
}

void tree_reader_rewind(TreeReader *reader, const Generation *generation) {
  reader->read_ahead = reader->cell.index;
  start(reader, generation);
}

static void read_batch(TreeReader *reader, uint32_t first, uint32_t most) {
  reader->batch_start = first;
  reader->batch.count = MIN(reader->count - first, most);
  VECTOR_RESERVE(&reader->batch, reader->batch.count);
  trees_read_cells(reader->trees, reader->generation, first, (uint32_t)reader->batch.count, reader->batch.items);
}

bool tree_reader_copy_ahead(TreeReader *reader, Trees *trees, const Generation *generation) {
  if (!reader->trees) clear_slots(reader, CELL_MAX_SLOT_BITS);
  reader->trees = trees;
  reader->generation = generation;
  reader->is_in_room = true;
  uint32_t first = reader->cell.index + 1, count = trees_read_root(trees, generation).count;
  reader->count = MIN(MAX(count, first), first + TREE_MOST_CELLS_AHEAD);
  read_batch(reader, first, TREE_MOST_CELLS_AHEAD);
  return reader->batch.count;
}

static void add_spot(TreeReader *reader, const RawSpot *raw) {
  Trees *trees = reader->trees;
  TreeSpot spot = {NOWHERE.location, raw->kind};
  uint32_t log = raw_reader_log_at(trees->reader, (uint64_t)raw->log_page * RAW_PAGE);
  if (log == RAW_NO_LOG) log = reader->generation->log;
  if (raw->mapping && reader->keeps_to_files)
    reader->has_stopped |= !spaces_locate_in_file(trees->spaces, log, raw->mapping, raw->address, &spot.location);
  else if (raw->mapping && !spaces_locate(trees->spaces, log, raw->mapping, raw->address, &spot.location))
    raw_reader_note_damage(trees->reader, "a mapping's record is lost");
  VECTOR_PUSH(&reader->spots, spot);
  map_put(&reader->spot_numbers, raw->id, reader->spots.count);
}

static TreeSpot find_spot(const TreeReader *reader, uint32_t id) {
  uint64_t number = id < RAW_FIRST_SPOT ? 0 : map_get(&reader->spot_numbers, id);
  if (!number && id >= RAW_FIRST_SPOT) note_damage(reader);
  return number ? reader->spots.items[number - 1] : NOWHERE;
}

static StepKind kind_of(const Spaces *spaces, uint32_t site_id, TreeSpot site, TreeSpot callee) {
  static const StepKind without_site[RAW_FIRST_SPOT] = {[RAW_SITE_NONE] = STEP_LEAP,
                                                        [RAW_SITE_START] = STEP_START,
                                                        [RAW_SITE_SIGNAL] = STEP_SIGNAL,
                                                        [RAW_SITE_STACK] = STEP_STACK};
  if (site_id < RAW_FIRST_SPOT) return without_site[site_id];
  if (site.kind == RAW_SPOT_CALL) return STEP_CALL;
  if (callee.kind == RAW_SPOT_MIDDLE) return STEP_JUMP;
  bool is_in_module = site.location.space != PROFILE_NONE && spaces->all.items[site.location.space].binary;
  return callee.kind == RAW_SPOT_GENERATED && !is_in_module ? STEP_LEAP : STEP_TAIL_CALL;
}

static bool same_location(Location left, Location right) {
  return left.position == right.position && left.space == right.space;
}

static uint32_t intern_step(TreeReader *reader, const TreeSlot *slot) {
  Trees *trees = reader->trees;
  TreeSpot site = find_spot(reader, slot->site), callee = find_spot(reader, slot->callee);
  TreeStep step = {site.location, callee.location, kind_of(trees->spaces, slot->site, site, callee)};
  const uint64_t words[] = {step.site.position, (uint64_t)step.site.space << 32 | step.callee.space,
                            step.callee.position, step.kind};
  uint64_t key = hash_bytes(words, sizeof words);
  for (uint64_t number; (number = map_get(&trees->step_numbers, key)); key++) {
    const TreeStep *known = &trees->steps.items[number - 1];
    if (known->kind == step.kind && same_location(known->site, step.site) && same_location(known->callee, step.callee))
      return (uint32_t)number - 1;
  }
  VECTOR_PUSH(&trees->steps, step);
  map_put(&trees->step_numbers, key, trees->steps.count);
  return (uint32_t)trees->steps.count - 1;
}

static inline void take_from_room(TreeReader *reader, uint32_t index, UnpackedCell *result) {
  if (index - reader->batch_start >= reader->batch.count) read_batch(reader, index, CELLS_AT_ONCE);
  result->cell = reader->batch.items[index - reader->batch_start];
  const RawNode *node = &result->cell.node;
  result->is_node = node->callee != RAW_CELL_SPOT && node->callee != RAW_CELL_REGION;
  result->slot = cells_slot_of(node, CELL_MAX_SLOT_BITS);
  const TreeSlot *slot = &reader->slots.items[result->slot & (reader->slots.count - 1)];
  result->is_new = index > reader->read_ahead && (slot->site != node->site || slot->callee != node->callee);
}

bool tree_reader_next(TreeReader *reader) {
  TreeCell *cell = &reader->cell;
  if (cell->index + 1 >= reader->count) return false;
  UnpackedCell unpacked;
  const RawNode *node = &unpacked.cell.node;
  if (reader->is_in_room)
    take_from_room(reader, ++cell->index, &unpacked);
  else
    cells_unpack(&reader->unpacker, ++cell->index, &reader->latest_spot, &unpacked);
  bool is_known = cell->index <= reader->read_ahead;
  cell->step = TREE_NO_STEP;
  if (unpacked.is_node) {
    TreeSlot *slot = &reader->slots.items[unpacked.slot & (reader->slots.count - 1)];
    if (unpacked.is_new) *slot = (TreeSlot){node->site, node->callee, 0};
    if (!is_known && !slot->step && slot->callee) slot->step = intern_step(reader, slot) + 1;
    *cell = (TreeCell){cell->index,        is_known ? TREE_NO_STEP : slot->step - 1,
                       node->parent,       cell->region,
                       node->instructions, node->calls};
    if ((!is_known && !slot->step) || cell->parent >= cell->index) {
      note_damage(reader);
      cell->parent = 0;
    }
  } else if (unpacked.cell.spot.tag != RAW_CELL_SPOT) {
    cell->region = unpacked.cell.region.id;
  } else if (!is_known) {
    add_spot(reader, &unpacked.cell.spot);
  }
  if (reader->unpacker.failed) note_damage(reader);
  return !reader->unpacker.failed && !reader->has_stopped;
}

void tree_reader_free(TreeReader *reader) {
  VECTOR_FREE(&reader->bytes);
  VECTOR_FREE(&reader->batch);
  VECTOR_FREE(&reader->slots);
  VECTOR_FREE(&reader->spots);
  map_free(&reader->spot_numbers);
}
