// A block ran on a path as often as its first instruction did, which is in every stretch that covers its address.
#include "import/paths/path_blocks.h"

#include "base/search.h"
#include "import/paths/block_sums.h"

typedef struct StretchGroup {
  size_t first;  // of its members
  uint32_t count, log;
  bool is_placed;
} StretchGroup;

typedef struct GroupMember {
  RawStretch stretch;
  uint32_t first_block, block_count;
} GroupMember;

typedef struct RowRecord {
  uint64_t offset;
  uint32_t size, log;
} RowRecord;

void path_blocks_add(PathStretches *stretches, uint32_t log, uint64_t offset, const RawStretches *record) {
  if (record->size > record->record.size - sizeof *record) return;
  if (record->kind != RAW_STRETCH_GROUP) {
    VECTOR_PUSH(&stretches->records, (RowRecord){offset, record->size, log});
    if (record->kind == RAW_PACKED_ROWS) map_put(&stretches->packed, record->id, true);
    return;
  }
  uint32_t count = record->size / sizeof(RawStretch);
  VECTOR_PUSH(&stretches->groups, (StretchGroup){stretches->members.count, count, .log = log});
  map_put(&stretches->group_numbers, (uint64_t)log << 32 | record->id, stretches->groups.count);
  for (uint32_t i = 0; i < count; i++)
    VECTOR_PUSH(&stretches->members, (GroupMember){.stretch = ((const RawStretch *)record->bytes)[i]});
}

typedef struct {
  PathStretches *stretches;
  const Trees *trees;
  Functions *functions;
  BlockSums sums;
  uint32_t log;  // of the rows in hand
} Export;

// A stretch may run on into the next function.
static void find_blocks(const Export *export, uint32_t log, GroupMember *member) {
  const Profile *profile = export->functions->sources.profile;
  const RawStretch *stretch = &member->stretch;
  Location start;
  if (stretch->size > UINT16_MAX ||
      !spaces_locate(export->trees->spaces, log, stretch->mapping, stretch->address, &start))
    return;
  uint64_t address;
  uint32_t index = functions_find_exported(export->functions, start, &address);
  if (index == PROFILE_NONE) return;
  const ProfileFunction *function = &profile->functions.items[index];
  size_t first = function->first_block;
  member->first_block =
      (uint32_t)SEARCH(i, first, first + function->block_count, profile->blocks.items[i].address < address);
  for (size_t i = member->first_block; i < profile->blocks.count; i++, member->block_count++) {
    const ProfileBlock *block = &profile->blocks.items[i];
    if (block->address - address >= stretch->size) break;
    if (profile->functions.items[block->function].module != function->module) break;
  }
}

// NULL unless it has so many.
static const GroupMember *members_of(const Export *export, uint64_t id, uint64_t count) {
  uint64_t number = 0;
  for (uint32_t log = export->log; !number && log != RAW_NO_LOG; log = spaces_parent_log(export->trees->spaces, log))
    number = map_get(&export->stretches->group_numbers, (uint64_t)log << 32 | (uint32_t)id);
  StretchGroup *group = number ? &export->stretches->groups.items[number - 1] : NULL;
  if (!group || group->count != count) return NULL;
  GroupMember *members = export->stretches->members.items + group->first;
  for (size_t i = 0; !group->is_placed && i < count; i++) find_blocks(export, group->log, &members[i]);
  group->is_placed = true;
  return members;
}

static void read_rows(Export *export, const RawStretches *of, Unpacker rows) {
  NodePlace place = {.scope = PROFILE_NONE};
  for (uint64_t node = 0; !unpack_done(&rows);) {
    uint64_t step = unpack_difference(&rows), group = unpack_number(&rows), count = unpack_number(&rows);
    node += step;
    if (step) place = trees_find_place(export->trees, of->tree, of->first_number + (uint32_t)(node / sizeof(RawCell)));
    const GroupMember *members = node && place.scope != PROFILE_NONE ? members_of(export, group, count) : NULL;
    for (size_t i = 0; i < count && !rows.failed; i++) {
      uint64_t runs = unpack_number(&rows);
      if (runs && members && members[i].block_count)
        block_sums_add(&export->sums, place.scope, place.node, members[i].first_block, members[i].block_count, runs);
    }
  }
}

static void read_record(Export *export, RowRecord where) {
  export->log = where.log;
  RawStretches *record = memory_resize(NULL, sizeof *record + where.size, 1);
  raw_reader_copy(export->trees->reader, where.offset, record, sizeof *record + where.size);
  if (record->kind == RAW_PACKED_ROWS) {
    read_rows(export, record, unpack((Packed){record->bytes, where.size}));
  } else if (where.size == RAW_ROW_BYTES && record->id && !map_get(&export->stretches->packed, record->id)) {
    Packer packer = {0};
    raw_rows_pack(&packer, record);
    read_rows(export, record, unpack((Packed){packer.items, packer.count}));
    VECTOR_FREE(&packer);
  }
  free(record);
}

void path_blocks_export(PathStretches *stretches, const Trees *trees, Functions *functions, Warnings *warnings) {
  if (!stretches->records.count) return;
  Profile *profile = functions->sources.profile;
  Export export = {stretches, trees, functions, .sums = {.block_count = profile->blocks.count}};
  VECTOR_EACH(record, &stretches->records) read_record(&export, *record);
  if (!block_sums_export(&export.sums, profile))
    warnings_add_gap(warnings, 0, ASPECT_COUNTS,
                     "a thread's blocks per call path take more than 900 MB, so --per-path omits the rest; record "
                     "less of the run with --only-in");
}

void path_blocks_free(PathStretches *stretches) {
  VECTOR_FREE(&stretches->groups);
  VECTOR_FREE(&stretches->members);
  VECTOR_FREE(&stretches->records);
  map_free(&stretches->group_numbers);
  map_free(&stretches->packed);
}
