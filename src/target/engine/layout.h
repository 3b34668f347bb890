// Where the engine puts things in the address space that it shares with the target.
//
// Everything lies around the engine's own image, where the kernel places nothing unasked, so nothing is reserved and
// the layout is as random as that image's address. From low to high:
//
//   thread areas | engine image | heap | private heap | raw file windows | libraries | code cache | the program, and
//   its break
//
// With the libraries and the program beside the one code cache, their RIP-relative operands reach from there.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PAGE = 4096 };
#define MEBIBYTES(count) ((size_t)(count) << 20)
#define GIBIBYTES(count) ((size_t)(count) << 30)

typedef enum { ZONE_THREADS, ZONE_HEAP, ZONE_PRIVATE, ZONE_RAW, ZONE_LIBRARIES, ZONE_CACHE, ZONE_PROGRAM } Zone;

typedef struct {
  uint8_t *start;
  size_t size;
} MemoryRange;

// Puts the zones at a place that the seed chooses, instead of around the image. Call it before any is used.
// Returns false if something is there, as when census itself is the program.
bool layout_fix(uint64_t seed);

// Instead moves all but the heaps and the raw file's windows, which may be in use, to the same place in every run.
void layout_hold_still(void);

uint8_t *zone_start(Zone zone);
size_t zone_size(Zone zone);

// Maps private memory that the target's limit on address space is not charged for. Fails if the range is in use.
bool layout_map(void *address, size_t size, int protection);

// Memory that is mapped as it fills.
typedef struct {
  uint8_t *start, *next, *mapped, *end;
  int protection;
} Growing;

// Memory that goes on from whole pages that are mapped already, up to `end`.
static inline Growing growing_after(MemoryRange pages, uint8_t *end, int protection) {
  uint8_t *start = pages.start + pages.size;
  return (Growing){start, start, start, end, protection};
}

// Makes `size` bytes at `next` usable.
bool growing_reserve(Growing *memory, size_t size);

// Where to map a library of this size so that the cache reaches it. Only a hint: the range may be in use.
uint64_t layout_library_hint(size_t size);
void layout_library_unmapped(uint64_t address, size_t size);
