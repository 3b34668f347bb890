// The engine's own malloc family, which replaces the C library's. Callers hold the engine lock.
//
// It keeps out of the program's break and of its address space limit, and small references can stand for its pointers.
#pragma once

#include <stdint.h>

#include "engine/layout.h"

// An 8-aligned heap pointer in 32 bits, so that an exit stub can store it. Real ones are at least FIRST_HEAP_REFERENCE.
typedef uint32_t HeapReference;
enum { FIRST_HEAP_REFERENCE = 512 };

extern uint8_t *heap_base;

static inline HeapReference heap_reference(const void *pointer) {
  return pointer ? (HeapReference)(((const uint8_t *)pointer - heap_base) / 8) : 0;
}

static inline void *heap_pointer(HeapReference reference) {
  return reference ? heap_base + (uint64_t)reference * 8 : 0;
}

// The pages that hold all that has been allocated.
MemoryRange heap_pages(void);
// Takes over those of another process, mapped at the same place. Their blocks are never reused.
void heap_inherit(MemoryRange pages);
// A zeroed block that goes into no image, so no KEPT variable may lead to it. It is freed and resized like any other.
void *heap_private(size_t count, size_t size);
// From now on, so are the blocks that other code than the engine's asks for.
void heap_host_guests(void);
// Frees a block that held the program's arguments or environment, which must not go into an image. Accepts NULL.
void heap_wipe(void *block);
