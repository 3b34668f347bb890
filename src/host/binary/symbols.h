// The symbols that name code: those of the symbol tables, and those made up for PLT stubs.
#pragma once

#include "binary/private.h"
#include "binary/unwind.h"

typedef struct {
  ElfAddress address;
  uint64_t size;       // 0 when unknown
  const char *name;    // borrowed until binary_close
  uint32_t source;     // which source file a local symbol comes from; 0 for the others
  uint8_t type;        // STT_*
  uint8_t binding;     // STB_*
  uint8_t visibility;  // STV_*
  bool is_stub;
} Symbol;

typedef VECTOR(Symbol) Symbols;

// Sorted by address, and at each address best name first. The caller frees them.
Symbols symbols_read(Binary *binary, const UnwindTable *unwind);

// Appends a symbol for each PLT stub. Those already there must be sorted.
void plt_add_stubs(Binary *binary, const UnwindTable *unwind, Symbols *symbols);
