// Gives back the disk space of records and banks that a digest has replaced. Only `record` does this.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "raw/format.h"

typedef struct {
  int descriptor;
  uint64_t last_digest;
} RawEraser;

typedef struct {
  uint64_t offset, size;
} RawRange;

// False if the file cannot be written, or another census is reading it. A RawEraser starts zeroed, and is used again.
bool raw_eraser_begin(RawEraser *eraser, const char *path);
void raw_eraser_end(RawEraser *eraser);

// False if there is no room; then nothing that it would replace may be erased.
bool raw_eraser_add_digest(RawEraser *eraser, const void *bytes, size_t size);
// Turns whole records, which follow one another in a chunk, into one of the type RAW_ERASED.
void raw_eraser_erase_records(RawEraser *eraser, RawRange span);
void raw_eraser_erase_extent(RawEraser *eraser, RawRange span);
