// Tells Rust's symbols from those of C++, and escapes globs.
#include "base/valgrind_names.h"

#include <fnmatch.h>

#include "base/text.h"

const char *valgrind_function_name(const char *name, const char *full_name, const char *symbol) {
  bool is_rust = starts_with(symbol, "_R") || fnmatch("_ZN*17h????????????????E*", symbol, 0) == 0;
  return is_rust ? name : full_name;
}

const char *valgrind_glob(const char *text, size_t length, Arena *arena) {
  char *glob = arena_allocate(arena, 2 * length + 1), *end = glob;
  for (size_t i = 0; i < length; i++) {
    if (text[i] == '[' || text[i] == '\\') *end++ = '\\';
    *end++ = text[i];
  }
  return glob;
}
