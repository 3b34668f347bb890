// Faulting in fresh pages would be a third of the importer's work. With these settings each step reuses the memory that
// earlier ones freed, whichever thread they ran on, and new memory comes in huge pages.
#include "import/malloc_tuning.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"

enum {
  PAGE_BYTES = 4096,
  HUGE_PAGE_BYTES = 2 << 20,
  LARGEST_REUSED_BYTES = 32 << 20,  // the most that glibc allows
  RESERVED_BYTES = 256 << 20,
  USUAL_PAD_BYTES = 128 << 10,
};

static void grow_in_huge_pages(void) {
  static void *volatile filler;  // takes up what lies below the first huge page; volatile, to keep the calls
  if (filler) return;
  uintptr_t start = ALIGN_UP((uintptr_t)sbrk(0), HUGE_PAGE_BYTES);
  mallopt(M_TOP_PAD, RESERVED_BYTES);
  filler = malloc(HUGE_PAGE_BYTES);
  mallopt(M_TOP_PAD, USUAL_PAD_BYTES);
  uintptr_t end = ALIGN_DOWN((uintptr_t)sbrk(0), HUGE_PAGE_BYTES);
  if (end <= start) return;
  madvise((void *)start, end - start, MADV_HUGEPAGE);
  if (filler && (uintptr_t)filler < start) filler = realloc(filler, start - (uintptr_t)filler);
}

bool malloc_tuning_warm(size_t size) {
  if (size > LARGEST_REUSED_BYTES - PAGE_BYTES) return false;
  void *block = malloc(size);
  if (block) madvise((void *)ALIGN_DOWN((uintptr_t)block, PAGE_BYTES), size, MADV_POPULATE_WRITE);
  free(block);
  return true;
}

void malloc_tuning_give_back(void) { malloc_trim(0); }

void malloc_tuning_apply(void) {
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES);
  mallopt(M_TRIM_THRESHOLD, 2 * RESERVED_BYTES);
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY) grow_in_huge_pages();
}
