// A place in a source file.
#pragma once

#include <stdint.h>

typedef struct {
  const char *file;  // NULL when unknown
  uint32_t line;     // 0 when unknown
  uint32_t column;
} SourcePosition;
