// Numbers keys, which are made of numbers and texts, from 0 in the order in which they first come.
#pragma once

#include "base/map.h"
#include "profile/packed.h"

// A zeroed one is empty.
typedef struct {
  Packer next;  // the key that is being made
  VECTOR(Packed) all;
  Map numbers;
  Arena arena;
} Catalog;

static inline void catalog_add_number(Catalog *catalog, uint64_t number) { pack_number(&catalog->next, number); }
void catalog_add_bytes(Catalog *catalog, const void *bytes, size_t size);
// Accepts NULL.
void catalog_add_text(Catalog *catalog, const char *text);

// Ends the key, and returns its number.
uint32_t catalog_end(Catalog *catalog);
// The same, but a key that was ended before with these `uses` gets another number: the same one each second time, and
// so on.
uint32_t catalog_end_distinct(Catalog *catalog, Map *uses);

void catalog_free(Catalog *catalog);
