// Which pages of the address space have been touched. All its threads share this.
#pragma once

#include "measure/cycles/core.h"

// Returns whether that takes a fault. One in a file brings in its neighbours too, as Linux does.
bool pages_touch(Thread *thread, TargetAddress address, bool is_code);
bool pages_are_present(TargetAddress address);

typedef struct {
  TargetAddress start, end;
} PageRange;

extern uint64_t pages_drop_count;
static inline bool pages_have_drops(const Core *core) {
  return core->drops_seen != __atomic_load_n(&pages_drop_count, __ATOMIC_RELAXED);
}
// Takes the next range that the thread may not keep in its caches. False if there is none.
bool pages_take_drop(Core *core, PageRange *range);

// The rest needs the engine lock.

typedef enum { PAGES_EMPTIED, PAGES_ANONYMOUS, PAGES_OF_FILE, PAGES_POPULATED } PageChange;

void pages_change(TargetAddress start, size_t size, PageChange change);
// For mremap, whose pages stay in memory.
void pages_move(TargetAddress from, size_t from_size, TargetAddress to, size_t to_size);
// In a child of fork, which faults again on each page.
void pages_inherit(void);
void pages_begin_thread(Core *core);
