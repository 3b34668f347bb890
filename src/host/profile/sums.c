// Two levels of bits find the sums in use, so a thread that ran little costs little however large the program is.
#include "profile/sums.h"

Sums sums_new(size_t size) {
  return (Sums){.sums = memory_zeroed(size, sizeof(Sum)),
                .used = memory_zeroed(size / 64 + 1, sizeof(uint64_t)),
                .used_words = memory_zeroed(size / 64 / 64 + 1, sizeof(uint64_t)),
                .size = size};
}

void sums_free(Sums *sums) {
  free(sums->sums);
  free(sums->used);
  free(sums->used_words);
  VECTOR_FREE(&sums->writer.packer);
}

static size_t take_lowest_bit(uint64_t *bits) {
  size_t bit = (size_t)__builtin_ctzll(*bits);
  *bits &= *bits - 1;
  return bit;
}

void sums_pack(Sums *sums) {
  for (size_t group = 0; group <= sums->size / 64 / 64; group++) {
    while (sums->used_words[group]) {
      size_t word = group * 64 + take_lowest_bit(&sums->used_words[group]);
      while (sums->used[word]) {
        size_t index = word * 64 + take_lowest_bit(&sums->used[word]);
        counts_append(&sums->writer, (Count){(uint32_t)index, sums->sums[index].count, sums->sums[index].taken});
        sums->sums[index] = (Sum){0};
      }
    }
  }
}

Packed sums_take(Sums *sums, Arena *arena) {
  sums_pack(sums);
  return counts_keep(&sums->writer, arena);
}
