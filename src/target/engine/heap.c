// Free lists by size class, over two growing mappings.
#include "engine/heap.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/layout.h"

enum { CLASSES = 4 * 40, RETURNED_BYTES = 128 << 10 };

typedef struct Header {
  uint64_t size;  // usable bytes
  union {
    struct Header *next_free;
    void *outer;  // in use: the block that holds this aligned one, or NULL
  };
} Header;

typedef struct {
  Growing memory;
  Header *free_lists[CLASSES];
} Heap;

extern const char __executable_start[], __etext[];  // NOLINT(bugprone-reserved-identifier): from the linker

uint8_t *heap_base;
static Heap common, private;
static bool has_guests;

void heap_host_guests(void) { has_guests = true; }

static Heap *heap_for(const char *caller) {
  return has_guests && (caller < __executable_start || caller >= __etext) ? &private : &common;
}
#define CALLERS_HEAP heap_for(__builtin_return_address(0))

static Heap *heap_of(const void *block) {
  return private.memory.start && (const uint8_t *)block >= private.memory.start ? &private : &common;
}

// Four classes to each power of two. Rounds the size up to its class's.
static size_t class_of(size_t *size) {
  if (*size <= 64) *size = 64;
  int step_log2 = 61 - __builtin_clzll(*size - 1);
  step_log2 = step_log2 < 4 ? 4 : step_log2;
  size_t steps = ((*size - 1) >> step_log2) + 1;
  *size = steps << step_log2;
  return 4 * (size_t)step_log2 + steps - 8;
}

MemoryRange heap_pages(void) {
  uint8_t *start = zone_start(ZONE_HEAP);
  return (MemoryRange){start, ALIGN_UP((size_t)(common.memory.next - start), PAGE)};
}

void heap_inherit(MemoryRange pages) {
  common.memory = growing_after(pages, pages.start + zone_size(ZONE_HEAP), PROT_READ | PROT_WRITE);
  heap_base = pages.start - 8 * (size_t)FIRST_HEAP_REFERENCE;
}

static void begin(Heap *heap) {
  uint8_t *start = zone_start(heap == &common ? ZONE_HEAP : ZONE_PRIVATE);
  if (heap == &common)
    heap_inherit((MemoryRange){start, 0});
  else
    heap->memory = growing_after((MemoryRange){start, 0}, start + zone_size(ZONE_PRIVATE), PROT_READ | PROT_WRITE);
}

static void *allocate(Heap *heap, size_t size, bool zeroed) {
  if (size > zone_size(ZONE_HEAP)) return NULL;
  Header **list = &heap->free_lists[class_of(&size)];
  Header *header = *list;
  if (header) {
    *list = header->next_free;
    header->outer = NULL;
    return zeroed && size < RETURNED_BYTES ? memset(header + 1, 0, size) : header + 1;
  }
  if (!heap->memory.start) begin(heap);
  if (!growing_reserve(&heap->memory, sizeof *header + size)) return NULL;
  header = (Header *)heap->memory.next;
  heap->memory.next += sizeof *header + size;
  header->size = size;
  return header + 1;
}

// Gives whole pages back to the kernel, which leaves the block zeroed.
static void return_pages(uint8_t *block, size_t size) {
  uint8_t *first = (uint8_t *)ALIGN_UP((uintptr_t)block, PAGE);
  uint8_t *last = (uint8_t *)ALIGN_DOWN((uintptr_t)block + size, PAGE);
  memset(block, 0, (size_t)(first - block));
  if (KERNEL(SYS_madvise, first, last - first, MADV_DONTNEED) != 0) last = first;  // locked memory
  memset(last, 0, (size_t)(block + size - last));
}

// SIZE_MAX, which is refused, if it overflows.
static size_t product(size_t count, size_t size) {
  return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

static void *resize(Heap *heap, void *old, size_t size) {
  size_t old_size = malloc_usable_size(old);
  if (old && size <= old_size) return old;
  void *block = allocate(old ? heap_of(old) : heap, size, false);
  if (!block || !old) return block;
  memcpy(block, old, old_size);
  free(old);
  return block;
}

static void *allocate_aligned(Heap *heap, size_t alignment, size_t size) {
  size_t padded;
  if (__builtin_add_overflow(size, alignment + sizeof(Header), &padded)) return NULL;
  uint8_t *outer = allocate(heap, padded, false);
  if (!outer) return NULL;
  Header *header = (Header *)ALIGN_UP((uintptr_t)outer + sizeof(Header), alignment) - 1;
  *header = (Header){.size = size, .outer = outer};
  return header + 1;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library declares these with reserved names.
void *malloc(size_t size) { return allocate(CALLERS_HEAP, size, false); }

void *calloc(size_t count, size_t size) { return allocate(CALLERS_HEAP, product(count, size), true); }

void free(void *block) {
  if (!block || (uint8_t *)block < common.memory.start) return;
  Header *header = (Header *)block - 1;
  if (header->outer) header = (Header *)header->outer - 1;
  size_t size = header->size;
  if (size >= RETURNED_BYTES) return_pages((uint8_t *)(header + 1), size);
  Header **list = &heap_of(header)->free_lists[class_of(&size)];
  header->next_free = *list;
  *list = header;
}

size_t malloc_usable_size(void *block) { return block ? ((Header *)block - 1)->size : 0; }

void *realloc(void *old, size_t size) { return resize(CALLERS_HEAP, old, size); }
void *reallocarray(void *old, size_t count, size_t size) { return resize(CALLERS_HEAP, old, product(count, size)); }

void *memalign(size_t alignment, size_t size) { return allocate_aligned(CALLERS_HEAP, alignment, size); }
void *aligned_alloc(size_t alignment, size_t size) { return allocate_aligned(CALLERS_HEAP, alignment, size); }

int posix_memalign(void **block, size_t alignment, size_t size) {
  *block = allocate_aligned(CALLERS_HEAP, alignment, size);
  return *block ? 0 : ENOMEM;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

void *heap_private(size_t count, size_t size) {
  void *block = allocate(&private, product(count, size), true);
  if (!block) memory_exhausted();
  return block;
}

void heap_wipe(void *block) {
  if (block) explicit_bzero(block, malloc_usable_size(block));
  free(block);
}
