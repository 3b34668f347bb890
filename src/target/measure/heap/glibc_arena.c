// Knows the arena by its empty bins, each of which is two pointers to the 16 bytes before itself. The last is never
// used.
#include "measure/heap/glibc_arena.h"

#include "engine/layout.h"
#include "engine/linux/user_memory.h"

enum { WORD = 8, BIN_BYTES = 16, ALL_BINS_BYTES = 127 * BIN_BYTES, BYTES_BEFORE_BINS = 96, LEAST_EMPTY_BINS = 36 };

AddressRange glibc_arena_find(AddressRange data) {
  TargetAddress last = 0;
  size_t count = 0;
  for (TargetAddress at = data.start; at + BIN_BYTES <= data.end; at += WORD) {
    if ((at + WORD) % PAGE <= WORD && !user_is_readable(at + WORD)) break;
    const TargetAddress *bin = (const TargetAddress *)at;
    if (bin[0] != at - BIN_BYTES || bin[1] != bin[0]) continue;
    bool is_apart = at - last >= ALL_BINS_BYTES;
    if (is_apart && count >= LEAST_EMPTY_BINS) break;
    count = is_apart ? 1 : count + 1;
    last = at;
  }
  if (count < LEAST_EMPTY_BINS) return (AddressRange){0};
  return (AddressRange){last + BIN_BYTES - ALL_BINS_BYTES - BYTES_BEFORE_BINS, last + BIN_BYTES};
}
