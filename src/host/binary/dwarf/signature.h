// A function's result and parameters. Everything is borrowed until binary_close.
#pragma once

#include "binary/binary.h"
#include "binary/dwarf/parameter.h"

typedef struct {
  const char *return_type;
  const char *parameter_types;  // "(int, const char *, ...)"
  const Parameter *parameters;  // in the source's order
  size_t parameter_count;
} Signature;

// NULL when the debug data does not describe the function. Reads it anew on each call.
const Signature *binary_signature(Binary *binary, const Function *function);
