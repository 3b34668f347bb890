// Bytes that are written once and seldom read. The first few megabytes stay in memory, and the rest go to a nameless
// file, so that memory does not grow with them. Where that file cannot be written, they all stay in memory.
#pragma once

#include "base/packed.h"

// A zeroed one is empty, and uses no file.
typedef struct {
  char *folder;  // for the file; owned
  Arena arena;
  size_t in_memory;
  int file;                // plus one
  VECTOR(Packed) windows;  // mappings of the file, one after another
  size_t window_start, window_used;
} Spill;

// The copy is valid until spill_free.
Packed spill_add(Spill *spill, const void *bytes, size_t size);
// Gives back the memory that reading them took. They stay valid, and may be any bytes at all.
void spill_done_with(const Spill *spill, Packed bytes);
void spill_free(Spill *spill);
