// A file that `census instrument` wrote ends with the bytes that it changed. Opening it puts them back, in memory, so
// the rest of census reads the original.
#pragma once

#include "binary/binary.h"
#include "binary/elf_file.h"

#define REWRITTEN_MAGIC "CENSUSREWRITE01"

typedef struct {
  uint64_t offset, size;
  uint8_t original[8];
} RewrittenChange;

// After the changes.
typedef struct {
  uint64_t change_count;
  char magic[16];
} RewrittenEnd;

// Returns whether the file was rewritten.
bool rewritten_undo(Bytes file);

bool binary_is_rewritten(const Binary *binary);
const ElfFile *binary_file(const Binary *binary);
// The first entry of the dynamic section with this tag, or NULL.
const Elf64_Dyn *binary_dynamic_entry(const Binary *binary, int64_t tag);
// Why none of its code can be patched, or NULL.
const char *binary_patch_obstacle(const Binary *binary);
