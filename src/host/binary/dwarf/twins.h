// Source functions that share their code, because a compiler, linker or optimiser folded identical functions into one.
#pragma once

#include "binary/dwarf/source.h"

typedef struct {
  const Names *names;
  SourcePosition position;  // of its definition
  // Sorted. Without any, the first twin has the lines that binary_line_at gives, and the others have none.
  const SourceLine *lines;
  size_t line_count;
} Twin;

// None, or at least two. binary_inline_at and binary_signature describe the first. Borrowed until binary_close.
const Twin *binary_function_twins(Binary *binary, const Function *function, size_t *count);
