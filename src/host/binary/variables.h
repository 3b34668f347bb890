// The data that a file loads: its variables, and the sections around them.
#pragma once

#include "base/vector.h"
#include "binary/binary.h"

typedef struct {
  ElfAddress address;
  uint64_t size;
  const char *name;  // short and demangled, or a section's; borrowed until binary_close
} Variable;

typedef VECTOR(Variable) Variables;

// By address, and one that holds another comes first. Thread-local ones are left out. The caller frees the result.
Variables binary_variables(Binary *binary);
