// Which memory can keep a block alive: all that is writable, but for census's own, the allocators', and the dead parts
// of stacks. All of this needs the engine lock.
#pragma once

#include "base/ranges.h"
#include "engine/thread.h"

void roots_note_mapping(TargetAddress start, TargetAddress end, bool is_allocators);
void roots_note_unmapping(TargetAddress start, TargetAddress end);
// The C library keeps an ended thread's stack, and may give it to another.
void roots_bury_thread(const Thread *thread);
void roots_revive_thread(const Thread *thread);

// Whether the address has ever been unmapped, so that it may have had other uses.
bool roots_was_unmapped(TargetAddress address);

typedef struct {
  Ranges readable;
  Ranges roots;
  VECTOR(uint64_t) registers;
} Roots;

// For the thread that ends the process. False if the mappings cannot be read. Free the result either way.
bool roots_find(const Thread *ending, bool exits, Roots *roots);
void roots_free(Roots *roots);
