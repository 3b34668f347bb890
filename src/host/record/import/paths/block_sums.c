// Additions wait, packed, until they outweigh the sums. They are then sorted by path and merged in.
#include "import/paths/block_sums.h"

#include <sys/param.h>

#include "profile/path_blocks.h"

enum { LEAST_NEWS_BYTES = 32 << 20, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };
enum { MAX_SCOPE_BYTES = 900000000 };  // SQLite stores no blob over 1 GB

// Additions to one path.
typedef struct NewsPart {
  uint64_t path;  // scope and node
  uint32_t start, size;
} NewsPart;

// The blocks of the path in hand.
typedef struct {
  uint64_t *runs;
  bool *is_listed;
  VECTOR(uint32_t) listed;
} Adder;

static void sort_parts(BlockSums *sums) {
  size_t count = sums->parts.count;
  NewsPart *from = sums->parts.items, *to = memory_resize(NULL, count + 1, sizeof *to);
  uint64_t differing = 0;
  for (size_t i = 0; i < count; i++) differing |= from[i].path ^ from[0].path;
  for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
    if (!(differing >> shift & (DIGITS - 1))) continue;
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) starts[(from[i].path >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++) to[starts[(from[i].path >> shift) % DIGITS]++] = from[i];
    NewsPart *emptied = from;
    from = to;
    to = emptied;
  }
  free(to);
  sums->parts.items = from;
  sums->parts.capacity = count;
}

static inline void add(Adder *adder, uint64_t block, uint64_t runs) {
  if (!adder->is_listed[block]) VECTOR_PUSH(&adder->listed, (uint32_t)block);
  adder->is_listed[block] = true;
  adder->runs[block] += runs;
}

static void add_part(Adder *adder, Unpacker part) {
  while (!unpack_done(&part)) {
    uint64_t first = unpack_number(&part), count = unpack_number(&part), runs = unpack_number(&part);
    for (uint64_t block = first; block < first + count; block++) add(adder, block, runs);
  }
}

// A path's sums are its key, their size, and for each block its distance from the last and its runs.
typedef struct {
  uint64_t path;
  Unpacker blocks;
} PathSums;

static PathSums next_sums(Unpacker *all) {
  if (unpack_done(all)) return (PathSums){.path = UINT64_MAX};
  uint64_t path = unpack_number(all), size = unpack_number(all);
  return (PathSums){path, unpack((Packed){unpack_bytes(all, size), size})};
}

static void put_sums(Packer *all, uint64_t path, const uint8_t *bytes, size_t size) {
  pack_number(all, path);
  pack_number(all, size);
  pack_bytes(all, bytes, size);
}

static int compare_blocks(const void *left, const void *right) {
  return (*(const uint32_t *)left > *(const uint32_t *)right) - (*(const uint32_t *)left < *(const uint32_t *)right);
}

// Most paths have a few blocks, which come nearly in order.
static void sort_blocks(Adder *adder) {
  enum { FEW = 64 };
  uint32_t *blocks = adder->listed.items;
  if (adder->listed.count > FEW) VECTOR_SORT(&adder->listed, compare_blocks);
  for (size_t i = 1; i < adder->listed.count; i++) {
    uint32_t block = blocks[i];
    size_t place = i;
    for (; place && blocks[place - 1] > block; place--) blocks[place] = blocks[place - 1];
    blocks[place] = block;
  }
}

static void empty_into(Adder *adder, Packer *packer) {
  sort_blocks(adder);
  uint32_t last = 0;
  VECTOR_EACH(block, &adder->listed) {
    pack_number(packer, *block - last);
    pack_number(packer, adder->runs[*block]);
    adder->runs[*block] = adder->is_listed[*block] = 0;
    last = *block;
  }
  adder->listed.count = 0;
}

static void merge_news(BlockSums *sums) {
  sort_parts(sums);
  Adder adder = {.runs = memory_zeroed(sums->block_count + 1, sizeof(uint64_t)),
                 .is_listed = memory_zeroed(sums->block_count + 1, sizeof(bool))};
  Packer merged = {0}, one = {0};
  Unpacker all = unpack((Packed){sums->sums.items, sums->sums.count});
  PathSums old = next_sums(&all);
  for (const NewsPart *part = sums->parts.items, *end = part + sums->parts.count; part < end;) {
    uint64_t path = part->path;
    for (; old.path < path; old = next_sums(&all)) put_sums(&merged, old.path, old.blocks.next, old.blocks.left);
    if (old.path == path) {
      for (uint64_t block = 0; !unpack_done(&old.blocks);) {
        block += unpack_number(&old.blocks);
        add(&adder, block, unpack_number(&old.blocks));
      }
      old = next_sums(&all);
    }
    for (; part < end && part->path == path; part++)
      add_part(&adder, unpack((Packed){sums->news.items + part->start, part->size}));
    one.count = 0;
    empty_into(&adder, &one);
    put_sums(&merged, path, one.items, one.count);
  }
  for (; old.path != UINT64_MAX; old = next_sums(&all)) put_sums(&merged, old.path, old.blocks.next, old.blocks.left);
  VECTOR_FREE(&sums->sums);
  sums->sums = merged;
  sums->news.count = sums->parts.count = 0;
  VECTOR_FREE(&one);
  VECTOR_FREE(&adder.listed);
  free(adder.runs);
  free(adder.is_listed);
}

void block_sums_add(BlockSums *sums, uint32_t scope, uint32_t node, uint32_t first_block, uint32_t count,
                    uint64_t runs) {
  if (sums->news.count > MIN(MAX(LEAST_NEWS_BYTES, sums->sums.count), INT32_MAX)) merge_news(sums);
  uint64_t path = (uint64_t)scope << 32 | node;
  if (!sums->parts.count || sums->parts.items[sums->parts.count - 1].path != path)
    VECTOR_PUSH(&sums->parts, (NewsPart){path, .start = (uint32_t)sums->news.count});
  uint8_t *next =
      pack_number_at(pack_number_at(pack_number_at(pack_room_for(&sums->news, 3), first_block), count), runs);
  sums->news.count = (size_t)(next - sums->news.items);
  NewsPart *part = &sums->parts.items[sums->parts.count - 1];
  part->size = (uint32_t)sums->news.count - part->start;
}

bool block_sums_export(BlockSums *sums, Profile *profile) {
  merge_news(sums);
  VECTOR_FREE(&sums->news);
  VECTOR_FREE(&sums->parts);
  bool is_whole = true;
  Unpacker all = unpack((Packed){sums->sums.items, sums->sums.count});
  for (PathSums path = next_sums(&all); path.path != UINT64_MAX;) {
    uint32_t scope = (uint32_t)(path.path >> 32);
    Packer packer = {0};
    for (; path.path >> 32 == scope; path = next_sums(&all)) {
      for (uint64_t block = 0; !unpack_done(&path.blocks) && packer.count < MAX_SCOPE_BYTES;) {
        block += unpack_number(&path.blocks);
        uint64_t runs = unpack_number(&path.blocks);
        if (runs && runs <= PROFILE_MAX_COUNT) path_block_pack(&packer, (PathBlock){(uint32_t)path.path, block, runs});
      }
      is_whole &= unpack_done(&path.blocks);
    }
    if (packer.count)
      VECTOR_PUSH(&profile->path_blocks, (ProfilePathBlocks){scope, packer_keep(&packer, &profile->arena)});
  }
  VECTOR_FREE(&sums->sums);
  return is_whole;
}
