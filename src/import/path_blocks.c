// A block ran on a path as often as its first instruction did, which is in every stretch that covers its address.
#include "import/path_blocks.h"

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

// From a tree's id and a node's index in the raw file, to the scope plus one and the profile's node.
static Map place_nodes(const Trees *trees, const Ledger *ledger) {
  Map scopes = {0}, places = {0};
  for (size_t i = 0; i < ledger->scopes.count; i++)
    map_put(&scopes, (uint64_t)ledger->scopes.items[i].thread << 32 | ledger->scopes.items[i].region, i + 1);
  VECTOR_EACH(tree, &trees->all) {
    uint64_t scope = map_get(&scopes, (uint64_t)tree->thread << 32 | tree->region);
    for (uint32_t i = 1; scope && i < tree->frames.count; i++)
      map_put(&places, (uint64_t)tree->id << 32 | (tree->origins.count ? tree->origins.items[i] : i),
              scope << 32 | tree->frames.items[i]);
  }
  map_free(&scopes);
  return places;
}

static size_t first_block_from(const Profile *profile, const ProfileFunction *function, uint64_t address) {
  size_t low = function->first_block, high = low + function->block_count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (profile->blocks.items[middle].address >= address)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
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

static void read_part(const StretchPart *part, const Map *places, const Trees *trees, Functions *functions,
                      Shares *shares) {
  RawStretch *items = memory_zeroed(part->count, sizeof *items);
  raw_reader_copy(trees->reader, part->offset, items, part->count * sizeof *items);
  for (const RawStretch *item = items; item < items + part->count && item->size && item->size <= UINT16_MAX; item++) {
    uint64_t place = map_get(places, (uint64_t)part->tree << 32 | item->node);
    Location start;
    if (place && item->runs && spaces_locate(trees->spaces, part->log, item->mapping, item->address, &start))
      share_out(functions, start, item->size, (Share){(uint32_t)(place >> 32) - 1, (uint32_t)place, 0, item->runs},
                shares);
  }
  free(items);
}

static int compare_shares(const void *left_item, const void *right_item) {
  const Share *left = left_item, *right = right_item;
  if (left->scope != right->scope) return left->scope < right->scope ? -1 : 1;
  if (left->node != right->node) return left->node < right->node ? -1 : 1;
  return (left->block > right->block) - (left->block < right->block);
}

void path_blocks_export(const StretchParts *parts, const Trees *trees, const Ledger *ledger, Functions *functions) {
  if (!parts->count) return;
  Profile *profile = functions->sources.profile;
  Map places = place_nodes(trees, ledger);
  Shares shares = {0};
  VECTOR_EACH(part, parts) read_part(part, &places, trees, functions, &shares);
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
  map_free(&places);
}
