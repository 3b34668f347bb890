// Which memory can keep a block alive: all that can have been written, but for census's own, the allocators', and the
// dead parts of stacks. All of this needs the engine lock.
#pragma once

#include "base/ranges.h"
#include "engine/thread.h"

// The C library keeps an ended thread's stack, and may give it to another.
void roots_bury_thread(const Thread *thread);
void roots_revive_thread(const Thread *thread);

typedef VECTOR(AddressRange) Stacks;  // unlike Ranges, neighbours stay apart

typedef struct {
  Ranges mapped, readable;
  Ranges roots;
  Stacks stacks;
  VECTOR(uint64_t) registers;
  VECTOR(AddressRange) moving;  // where the contents may be of blocks that realloc is at work on
} Roots;

typedef enum { PARTING_EXIT, PARTING_SIGNAL, PARTING_EXEC } Parting;

// For the thread that ends the process. False if the mappings cannot be read. Free the result either way.
bool roots_find(Thread *ending, Parting parting, Roots *roots);
// Whether what the root at this address holds is left from a freed block.
bool roots_is_stale(const Roots *roots, TargetAddress address);
void roots_free(Roots *roots);
