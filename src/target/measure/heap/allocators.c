// Asks for each mapping's allocators, and keeps private copies of them.
#include "measure/heap/allocators.h"

#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "engine/calls/spots.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"
#include "measure/heap/level.h"

enum { ARGUMENT_REGISTERS = 6 };

typedef struct {
  Map by_address;
  bool is_filled, has_any, has_hidden;
} Mapped;

KEPT static Map mappings;  // by id
static bool has_found_any, has_hidden;

static bool is_sound(const RawAllocator *allocator) {
  for (RawHeapRole role = 0; role < RAW_HEAP_ROLES; role++)
    if (allocator->places[role] > ARGUMENT_REGISTERS) return false;
  return true;
}

static Mapped *ask(TargetAddress address) {
  Mapped *mapped = memory_zeroed(1, sizeof *mapped);
  CodeFile file;
  if (!code_map_file(address, &file)) return mapped;
  size_t size = 0;
  bool is_program = strcmp(file.path, process_program_path()) == 0;
  const RawAllocator *answer = code_map_ask(address, RAW_TOPIC_ALLOCATORS, &size);
  if (!answer && !raw.lost)
    process_warn(thread_current()->process, RAW_GAP_COUNTS,
                 "`census record` did not answer, so no allocator in %s is followed", file.path);
  for (size_t i = 0; answer && i < size / sizeof *answer; i++) {
    RawAllocator *allocator = memory_zeroed(1, sizeof *allocator);
    *allocator = answer[i];
    if (!is_sound(allocator)) memset(allocator->places, 0, sizeof allocator->places);
    if (allocator->kind != RAW_ALLOCATOR_HIDDEN)
      map_put(&mapped->by_address, allocator->offset + file.bias, (uintptr_t)allocator);
    mapped->is_filled |= allocator->fills_file;
    // A library's functions are reached by jumps, which count as calls only where a function is known to start.
    mapped->has_hidden |= allocator->kind == RAW_ALLOCATOR_HIDDEN || (!is_program && allocator->places[RAW_HEAP_SIZE] &&
                                                                      !spots_is_entry(allocator->offset + file.bias));
    mapped->has_any |= allocator->places[RAW_HEAP_SIZE] && allocator->kind != RAW_ALLOCATOR_FORWARDS;
  }
  return mapped;
}

void allocators_take_up(uint32_t mapping) {
  const Mapped *mapped = map_get_pointer(&mappings, mapping);
  if (!mapped) return;
  has_found_any |= mapped->has_any;
  has_hidden |= mapped->has_hidden;
  if (level_record()) level_record()->is_followed = allocators_are_found();
}

const RawAllocator *allocators_at(TargetAddress address, const CodeSpan *span) {
  if (!map_get(&mappings, span->id)) {
    map_put(&mappings, span->id, (uintptr_t)ask(address));
    allocators_take_up(span->id);
  }
  const Mapped *mapped = map_get_pointer(&mappings, span->id);
  return map_get_pointer(&mapped->by_address, address);
}

bool allocators_fill_mapping(uint32_t mapping) {
  const Mapped *mapped = map_get_pointer(&mappings, mapping);
  return mapped && mapped->is_filled;
}

bool allocators_are_found(void) { return has_found_any && !has_hidden; }
