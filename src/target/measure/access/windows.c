// A map from addresses to windows, and one bit for each byte of code at which a block starts.
#include "measure/access/windows.h"

#include <sys/param.h>

#include "base/map.h"
#include "base/vector.h"
#include "engine/reuse/kept.h"
#include "engine/reuse/reuse.h"

enum { MAX_WINDOWS = UINT32_MAX / WINDOW_BYTES, LONGEST_BLOCK_BYTES = 1 << 20 };

typedef struct {
  TargetAddress start;
  uint32_t mapping;
} Window;

KEPT static VECTOR(Window) windows;
KEPT static Map numbers, block_starts;  // by start

static TargetAddress start_of(TargetAddress address) { return ALIGN_DOWN(address, WINDOW_BYTES); }

static Window window_of(InstructionNumber place) {
  return place < WINDOW_BYTES ? (Window){0} : windows.items[place / WINDOW_BYTES - 1];
}

InstructionNumber windows_place(TargetAddress address, uint32_t mapping) {
  uint64_t number = map_get(&numbers, start_of(address));
  if (!number || windows.items[number - 1].mapping != mapping) {
    if (windows.count == MAX_WINDOWS) return 0;
    if (number) map_remove(&block_starts, start_of(address));
    VECTOR_PUSH(&windows, (Window){start_of(address), mapping});
    map_put(&numbers, start_of(address), number = windows.count);
  }
  return (InstructionNumber)(number * WINDOW_BYTES + address % WINDOW_BYTES);
}

TargetAddress windows_address(InstructionNumber place) { return window_of(place).start + place % WINDOW_BYTES; }
uint32_t windows_mapping(InstructionNumber place) { return window_of(place).mapping; }

void windows_start_block(TargetAddress address) {
  uint64_t starts = map_get(&block_starts, start_of(address));
  map_put(&block_starts, start_of(address), starts | (uint64_t)1 << address % WINDOW_BYTES);
}

bool windows_share_block(InstructionNumber a, InstructionNumber b) {
  reuse_forbid();  // an image may know of branches that this run never meets
  TargetAddress low = MIN(windows_address(a), windows_address(b)), high = MAX(windows_address(a), windows_address(b));
  if (windows_mapping(a) != windows_mapping(b) || high - low > LONGEST_BLOCK_BYTES) return false;
  for (TargetAddress start = start_of(low); start <= high; start += WINDOW_BYTES) {
    uint64_t starts = map_get(&block_starts, start);
    if (start <= low) starts &= ~(uint64_t)1 << (low - start);
    if (high - start < WINDOW_BYTES) starts &= UINT64_MAX >> (WINDOW_BYTES - 1 - (high - start));
    if (starts) return false;
  }
  return true;
}
