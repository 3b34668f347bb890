// Turns spots into locations, and each pair of them into a step that all trees share.
#include "import/paths/tree_reader.h"

#include <sys/param.h>

typedef struct TreeSpot {
  Location location;
  uint32_t kind;  // RawSpotKind
} TreeSpot;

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

void tree_reader_open(TreeReader *reader, Trees *trees, const Generation *generation) {
  spill_done_with(trees->spill, reader->copy);
  reader->copy = generation->copy;
  reader->trees = trees;
  reader->generation = generation;
  reader->cell = (TreeCell){0};
  reader->unpacker = unpack(bytes_of(reader));
  reader->latest_spot = (RawSpot){0};
  RawRoot root = cells_unpack_root(&reader->unpacker);
  reader->count = (uint32_t)MIN(MIN(root.count, RAW_MAX_CELLS), reader->unpacker.left + 1);
  reader->running = root.running / sizeof(RawCell);
  reader->slots.count = (size_t)1 << cells_slot_bits(reader->count);
  VECTOR_RESERVE(&reader->slots, reader->slots.count);
  memset(reader->slots.items, 0xff, reader->slots.count * sizeof *reader->slots.items);
  if (reader->spot_numbers.capacity > 8 * (size_t)reader->count) map_free(&reader->spot_numbers);
  map_clear(&reader->spot_numbers);
  reader->spots.count = 0;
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

static uint32_t intern_step(TreeReader *reader, const RawNode *node) {
  Trees *trees = reader->trees;
  TreeSpot site = find_spot(reader, node->site), callee = find_spot(reader, node->callee);
  TreeStep step = {site.location, callee.location, kind_of(trees->spaces, node->site, site, callee)};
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

bool tree_reader_next(TreeReader *reader) {
  TreeCell *cell = &reader->cell;
  if (cell->index + 1 >= reader->count) return false;
  UnpackedCell unpacked;
  const RawNode *node = &unpacked.cell.node;
  cells_unpack(&reader->unpacker, ++cell->index, &reader->latest_spot, &unpacked);
  cell->step = TREE_NO_STEP;
  if (unpacked.is_node) {
    uint32_t *slot = &reader->slots.items[unpacked.slot & (reader->slots.count - 1)];
    if (unpacked.is_new) *slot = intern_step(reader, node);
    *cell = (TreeCell){cell->index, *slot, node->parent, cell->region, node->instructions, node->calls};
    if (*slot == TREE_NO_STEP || cell->parent >= cell->index) {
      note_damage(reader);
      cell->parent = 0;
    }
  } else if (unpacked.cell.spot.tag == RAW_CELL_SPOT) {
    add_spot(reader, &unpacked.cell.spot);
  } else {
    cell->region = unpacked.cell.region.id;
  }
  if (reader->unpacker.failed) note_damage(reader);
  return !reader->unpacker.failed && !reader->has_stopped;
}

void tree_reader_free(TreeReader *reader) {
  VECTOR_FREE(&reader->bytes);
  VECTOR_FREE(&reader->slots);
  VECTOR_FREE(&reader->spots);
  map_free(&reader->spot_numbers);
}
