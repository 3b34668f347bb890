// Reads Rust's symbols and demangled paths.
#include "query/rust_names.h"

#include <ctype.h>
#include <string.h>

enum { HASH_DIGITS = 16 };

bool rust_is_symbol(const char *symbol) {
  if (strncmp(symbol, "_R", 2) == 0) return true;
  for (const char *at = symbol; (at = strstr(at, "17h")); at++)
    if (strspn(at + 3, "0123456789abcdef") == HASH_DIGITS && at[3 + HASH_DIGITS] == 'E') return true;
  return false;
}

// Judges the first path in the text, which may follow primitive types, as in `<&[u8] as object::ReadRef>::read`.
static bool starts_in_toolchain(const char *text) {
  static const char *const crates[] = {"__rustc", "addr2line", "adler",          "adler2",           "alloc",
                                       "core",    "gimli",     "memchr",         "miniz_oxide",      "hashbrown",
                                       "object",  "std",       "rustc_demangle", "compiler_builtins"};
  const char *end = strstr(text, "::"), *start = end;
  if (!end) return false;
  if (end > text && end[-1] == '>') return true;  // a primitive's own method, as in `<str>::trim`
  while (start > text && (isalnum((unsigned char)start[-1]) || start[-1] == '_')) start--;
  size_t length = (size_t)(end - start);
  for (size_t i = 0; i < COUNT_OF(crates); i++)
    if (strlen(crates[i]) == length && memcmp(start, crates[i], length) == 0) return true;
  return false;
}

bool rust_is_toolchain(const ProfileNames *names) {
  if (!rust_is_symbol(names->symbol) || !starts_in_toolchain(names->name)) return false;
  // The user's own trait may be implemented for a type of the library's.
  for (const char *at = names->name; (at = strstr(at, " as ")); at++)
    if (!starts_in_toolchain(at)) return false;
  return true;
}
