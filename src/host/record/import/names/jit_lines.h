// Reads the entries of a jitdump's debug record.
#pragma once

#include "base/packed.h"
#include "raw/code_names.h"

// Set the first three.
typedef struct {
  Packed rest;
  uint64_t start, size;  // of the code, as the entries' addresses have it

  uint32_t offset;  // from here on, the code has this line
  uint32_t line;
  // The file's name, which has no NUL at its end. One in it means that its start is lost: some versions of V8 free a
  // name before they write it.
  Packed name;
} JitLineReader;

bool jit_lines_next(JitLineReader *reader);
