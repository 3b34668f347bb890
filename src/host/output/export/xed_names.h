// The rows of a mix as Pin and Intel SDE name them, after their decoder, XED.
#pragma once

#include "views/mix/mix.h"

enum { MAX_XED_ROWS = 16 };

typedef struct {
  size_t count;
  ClassName names[MAX_XED_ROWS];  // the first is the one that `by` chooses; the rest start with a star, and overlap
} XedRows;

// `by` is opcode, category, length or form.
XedRows xed_rows(const InstructionClass *class, MixKey by);
// In upper case.
ClassName xed_extension(const InstructionClass *class);
