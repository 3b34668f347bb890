// Strips what compilers and linkers add to names.
#include "query/stable_names.h"

#include <string.h>

#include "query/rust_names.h"

enum { RUST_HASH_DIGITS = 16 };

static const char DIGITS[] = "0123456789", HEX_DIGITS[] = "0123456789abcdef";

// Link-time optimization adds these to keep the statics of different files apart.
static const char *const unique_suffixes[] = {"llvm", "lto_priv", "__uniq", NULL};
static const char *const clone_suffixes[] = {"llvm",    "lto_priv", "__uniq",     "cold",        "constprop",
                                             "isra",    "part",     "__part",     "specialized", "argprom",
                                             "argelim", "clone",    "localalias", NULL};

static bool is_one_of(const char *word, size_t length, const char *const *words) {
  for (; *words; words++)
    if (strlen(*words) == length && memcmp(word, *words, length) == 0) return true;
  return false;
}

// The length of the name without its run of trailing suffixes, each of which is a listed word or a number. Numbers
// alone after a dotted name are part of it, as in main._omp_fn.0 and Go's runtime.init.1.
static size_t length_without_suffixes(const char *name, size_t length, const char *const *suffixes) {
  size_t kept = length;
  for (const char *dot; (dot = memrchr(name, '.', length)) && dot > name; length = dot - name) {
    size_t word_length = name + length - dot - 1;
    if (is_one_of(dot + 1, word_length, suffixes))
      kept = dot - name;
    else if (!word_length || strspn(dot + 1, DIGITS) < word_length)
      return kept;
  }
  return suffixes == clone_suffixes ? length : kept;
}

static const char *keep(const char *name, size_t length, const char *tail, Arena *arena) {
  if (strcmp(name + length, tail) == 0) return name;
  char *kept = arena_allocate(arena, length + strlen(tail) + 1);
  stpcpy(mempcpy(kept, name, length), tail);
  return kept;
}

static const char *without_suffixes(const char *name, Arena *arena) {
  const char *tail = strchrnul(name, '@'), *clone = strchr(name, '.') ? strstr(name, " [clone .") : NULL;
  size_t length = clone && clone < tail ? (size_t)(clone - name) : (size_t)(tail - name);
  if (!length) return name;
  return keep(name, length_without_suffixes(name, length, clone_suffixes), strcmp(tail, "@plt") == 0 ? tail : "",
              arena);
}

ProfileNames stable_function_names(const ProfileNames *names, Arena *arena) {
  const char *symbol = names->symbol, *name = without_suffixes(names->name, arena);
  return (ProfileNames){name, rust_is_symbol(symbol) ? name : without_suffixes(names->full_name, arena),
                        keep(symbol, length_without_suffixes(symbol, strlen(symbol), unique_suffixes), "", arena)};
}

bool stable_is_clone_of(const char *name, const char *function) {
  size_t length = strlen(function);
  return strncmp(name, function, length) == 0 && length_without_suffixes(name, strlen(name), clone_suffixes) == length;
}

const char *stable_module_name(const char *name, Arena *arena) {
  char *stable = arena_string(arena, name), *version = strstr(stable, ".so.");
  if (version && !version[3 + strspn(version + 3, ".0123456789")]) version[3] = '\0';
  char *dash = strrchr(stable, '-');
  if (dash && strspn(dash + 1, HEX_DIGITS) == RUST_HASH_DIGITS) {
    const char *rest = dash + 1 + RUST_HASH_DIGITS;
    memmove(dash, rest, strlen(rest) + 1);
  }
  return stable;
}
