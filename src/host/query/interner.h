// Numbers keys, which are made of numbers and texts, from 0 in the order in which they first come.
#pragma once

#include "base/map.h"
#include "base/packed.h"

// A zeroed one is empty.
typedef struct {
  Packer next;  // the key that is being made
  VECTOR(Packed) all;
  Map numbers;
  Arena arena;
} Interner;

static inline void interner_add_number(Interner *interner, uint64_t number) { pack_number(&interner->next, number); }
void interner_add_bytes(Interner *interner, const void *bytes, size_t size);
// Accepts NULL.
void interner_add_text(Interner *interner, const char *text);

// Ends the key, and returns its number.
uint32_t interner_end(Interner *interner);
// The same, but a key that was ended before with these `uses` gets another number: the same one each second time, and
// so on.
uint32_t interner_end_distinct(Interner *interner, Map *uses);

void interner_free(Interner *interner);
