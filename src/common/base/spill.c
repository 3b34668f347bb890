// Writes with pwrite, which reports a full disk, and reads through mappings.
#include "base/spill.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum { MEMORY_BYTES = 8 << 20, WINDOW_BYTES = 64 << 20, PRIVATE_FILE = 0600 };
enum { FAULT_BYTES = 64 << 10 };  // the kernel maps this much around each page that is read

static const Packed *window_for(Spill *spill, size_t size) {
  const Packed *last = spill->windows.count ? &spill->windows.items[spill->windows.count - 1] : NULL;
  if (last && size <= last->size - spill->window_used) return last;
  if (!spill->file) spill->file = open(spill->folder, O_TMPFILE | O_RDWR | O_CLOEXEC, PRIVATE_FILE) + 1;
  size_t start = spill->window_start + (last ? last->size : 0), length = ALIGN_UP(size, WINDOW_BYTES);
  void *window = mmap(NULL, length, PROT_READ, MAP_SHARED, spill->file - 1, (off_t)start);
  if (window == MAP_FAILED) return NULL;
  VECTOR_PUSH(&spill->windows, (Packed){window, length});
  spill->window_start = start;
  spill->window_used = 0;
  return &spill->windows.items[spill->windows.count - 1];
}

Packed spill_add(Spill *spill, const void *bytes, size_t size) {
  const Packed *window =
      spill->folder && size && spill->in_memory + size > MEMORY_BYTES ? window_for(spill, size) : NULL;
  size_t at = spill->window_used;
  if (window && pwrite(spill->file - 1, bytes, size, (off_t)(spill->window_start + at)) == (ssize_t)size) {
    spill->window_used += ALIGN_UP(size, sizeof(uint64_t));
    return (Packed){window->bytes + at, size};
  }
  spill->in_memory += size;
  return (Packed){arena_copy(&spill->arena, bytes, size), size};
}

void spill_done_with(const Spill *spill, Packed bytes) {
  VECTOR_EACH(window, &spill->windows) {
    size_t at = (uintptr_t)bytes.bytes - (uintptr_t)window->bytes;
    if (at >= window->size) continue;
    size_t start = ALIGN_DOWN(at - MIN(at, FAULT_BYTES), FAULT_BYTES);
    madvise((void *)(window->bytes + start), at + bytes.size - start, MADV_DONTNEED);
  }
}

void spill_free(Spill *spill) {
  VECTOR_EACH(window, &spill->windows) munmap((void *)window->bytes, window->size);
  VECTOR_FREE(&spill->windows);
  if (spill->file) close(spill->file - 1);
  arena_free(&spill->arena);
  free(spill->folder);
  *spill = (Spill){0};
}
