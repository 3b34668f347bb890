// The entry points of the C library's allocator, of C++, and of jemalloc, mimalloc and tcmalloc, by their symbols.
#pragma once

#include "base/map.h"
#include "binary/binary.h"
#include "raw/heap.h"

// Those that one binary may have. Which prefixes it uses is told from its symbols, so that a program's own `tc_free` or
// `mi_new` is left alone.
typedef struct {
  Map by_symbol;   // a hash of a symbol, to its row
  bool hides_one;  // it is stripped, and holds one of those allocators, whose entry points it does not export
} UsualAllocators;

UsualAllocators usual_allocators_open(Binary *binary);
// False for any other symbol. Its version is left out.
bool usual_allocators_find(const UsualAllocators *usual, const char *symbol, RawAllocator *allocator);
void usual_allocators_close(UsualAllocators *usual);
