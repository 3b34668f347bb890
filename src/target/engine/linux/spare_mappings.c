// The spares are pages of alternating protection, at the end of the threads' zone that is used last.
#include "engine/linux/spare_mappings.h"

#include <sys/mman.h>

#include "base/kernel.h"
#include "engine/layout.h"
#include "engine/linux/limits.h"
#include "engine/lock.h"

// A call adds at most two mappings, and the usual limit is 65,530.
enum { CALLS_BEFORE_RESERVING = 16384, SPARES = 512 };

static size_t calls;

static uint8_t *spare(size_t index) { return zone_start(ZONE_THREADS) + index * PAGE; }

void spare_mappings_note_call(void) {
  if (__atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED) != CALLS_BEFORE_RESERVING) return;
  engine_lock();
  size_t held = layout_map(spare(0), (size_t)SPARES * PAGE, PROT_NONE) ? SPARES : 0;
  for (size_t i = 0; i < held; i += 2) KERNEL(SYS_mprotect, spare(i), PAGE, PROT_READ);
  limits_keep_spares(spare(0), held * PAGE);
  engine_unlock();
}
