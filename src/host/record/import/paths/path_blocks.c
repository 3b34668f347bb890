// A block ran on a path as often as its first instruction did, which is in every stretch that covers its address.
#include "import/paths/path_blocks.h"

#include "base/search.h"
#include "import/paths/trees.h"
#include "profile/path_blocks.h"

typedef struct {
  uint32_t scope, node, block;
  int64_t runs;
} Share;

typedef VECTOR(Share) Shares;

void path_blocks_add(StretchParts *parts, uint32_t log, uint64_t offset, const RawStretches *record) {
  uint32_t count = (record->record.size - sizeof *record) / sizeof(RawStretch);
  VECTOR_PUSH(parts, (StretchPart){offset + sizeof *record, count, record->tree, log});
}

static size_t first_block_from(const Profile *profile, const ProfileFunction *function, uint64_t address) {
  size_t first = function->first_block;
  return SEARCH(i, first, first + function->block_count, profile->blocks.items[i].address < address);
}

// A stretch may run on into the next function.
static void share_out(Functions *functions, Location start, uint32_t size, Share share, Shares *shares) {
  const Profile *profile = functions->sources.profile;
  uint64_t address;
  uint32_t index = functions_find_exported(functions, start, &address);
  if (index == PROFILE_NONE) return;
  const ProfileFunction *function = &profile->functions.items[index];
  for (size_t i = first_block_from(profile, function, address); i < profile->blocks.count; i++) {
    const ProfileBlock *block = &profile->blocks.items[i];
    if (block->address - address >= size || profile->functions.items[block->function].module != function->module) break;
    share.block = (uint32_t)i;
    VECTOR_PUSH(shares, share);
  }
}

static void read_part(const StretchPart *part, const Trees *trees, Functions *functions, Shares *shares) {
  RawStretch *items = memory_zeroed(part->count, sizeof *items);
  raw_reader_copy(trees->reader, part->offset, items, part->count * sizeof *items);
  for (const RawStretch *item = items; item < items + part->count && item->size && item->size <= UINT16_MAX; item++) {
    NodePlace place = trees_find_place(trees, part->tree, item->node);
    Location start;
    if (place.scope != PROFILE_NONE && item->node && item->runs &&
        spaces_locate(trees->spaces, part->log, item->mapping, item->address, &start))
      share_out(functions, start, item->size, (Share){place.scope, place.node, 0, item->runs}, shares);
  }
  free(items);
}

static int compare_shares(const void *left_item, const void *right_item) {
  const Share *left = left_item, *right = right_item;
  if (left->scope != right->scope) return left->scope < right->scope ? -1 : 1;
  if (left->node != right->node) return left->node < right->node ? -1 : 1;
  return (left->block > right->block) - (left->block < right->block);
}

void path_blocks_export(const StretchParts *parts, const Trees *trees, Functions *functions) {
  if (!parts->count) return;
  Profile *profile = functions->sources.profile;
  Shares shares = {0};
  VECTOR_EACH(part, parts) read_part(part, trees, functions, &shares);
  VECTOR_SORT(&shares, compare_shares);
  Packer packer = {0};
  uint64_t runs = 0;
  VECTOR_EACH(share, &shares) {
    const Share *next = share + 1 < shares.items + shares.count ? share + 1 : NULL;
    runs += (uint64_t)share->runs;
    if (next && compare_shares(share, next) == 0) continue;
    if (runs && runs <= PROFILE_MAX_COUNT) path_block_pack(&packer, (PathBlock){share->node, share->block, runs});
    runs = 0;
    if ((next && next->scope == share->scope) || !packer.count) continue;
    Packed counts = {arena_copy(&profile->arena, packer.items, packer.count), packer.count};
    VECTOR_PUSH(&profile->path_blocks, (ProfilePathBlocks){share->scope, counts});
    packer.count = 0;
  }
  VECTOR_FREE(&packer);
  VECTOR_FREE(&shares);
}
