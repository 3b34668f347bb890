// Adds up counts that come in any order, and packs them by rising index.
#pragma once

#include "profile/counts.h"

typedef struct {
  uint64_t count, taken;
} Sum;

typedef struct {
  Sum *sums;
  uint64_t *used;        // a bit for each sum
  uint64_t *used_words;  // a bit for each word of `used`
  size_t size;
  CountWriter writer;
} Sums;

// For indexes below `size`.
Sums sums_new(size_t size);
void sums_free(Sums *sums);

static inline void sums_add(Sums *sums, Count count) {
  sums->sums[count.index].count += count.count;
  sums->sums[count.index].taken += count.taken;
  sums->used[count.index / 64] |= (uint64_t)1 << count.index % 64;
  sums->used_words[count.index / 64 / 64] |= (uint64_t)1 << count.index / 64 % 64;
}

// Appends the sums to `writer`, and starts again from zero.
void sums_pack(Sums *sums);
// The same, and moves them on into the arena.
Packed sums_take(Sums *sums, Arena *arena);

static inline CountReader counts_written(const CountWriter *writer) {
  return counts_read((Packed){writer->packer.items, writer->packer.count});
}
