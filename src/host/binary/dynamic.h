// The tables that the dynamic linker uses, found as it finds them: without section headers.
#pragma once

#include "binary/private.h"

// Where a table's size is not stated, it runs to the end of its segment.
typedef struct {
  const char *soname;  // or ""
  Bytes symbols;
  Bytes strings;
  Bytes hash;
  Bytes gnu_hash;
  Bytes versions;
  Bytes version_definitions;
  Bytes relocations;
  Bytes plt_relocations;
} Dynamic;

Dynamic dynamic_read(const Binary *binary);
size_t dynamic_symbol_count(const Dynamic *dynamic);
// "" for a bad index.
const char *dynamic_symbol_name(const Dynamic *dynamic, size_t index);
// The symbol's version if it is not the default one, else "".
const char *dynamic_old_version(const Dynamic *dynamic, size_t index);
