// What every step of a merge may need.
#include "compare/merge/merger.h"

#include <stdarg.h>
#include <stdio.h>

void merger_warn(Merger *merger, const char *format, ...) {
  Error warning;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(warning.text, sizeof warning.text, format, arguments);
  va_end(arguments);
  Profile *result = merger->result;
  Interner *keys = &merger->keys[SLOT(warnings)];
  interner_add_text(keys, warning.text);
  if (interner_end(keys) == result->warnings.count)
    VECTOR_PUSH(&result->warnings, arena_string(&result->arena, warning.text));
}
