// Makes the short and the full name of a symbol, through libiberty's C++ and Rust demanglers.
#include <demangle.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>

#include "binary/private.h"

// Longer names stay mangled. The first limit bounds the demangler's stack; the second its time, since back references
// can make a name grow exponentially.
enum { MAX_MANGLED_BYTES = 4096, MAX_DEMANGLED_BYTES = 1 << 16 };

typedef int Demangler(const char *mangled, int options, demangle_callbackref callback, void *opaque);

typedef struct {
  jmp_buf too_long;
  size_t length;
  char text[MAX_DEMANGLED_BYTES];
} Output;

static void append(const char *text, size_t length, void *opaque) {
  Output *output = opaque;
  if (length >= sizeof output->text - output->length) longjmp(output->too_long, 1);
  memcpy(output->text + output->length, text, length);
  output->length += length;
  output->text[output->length] = '\0';
}

static bool demangle(Demangler *demangler, const char *mangled, int options, Output *output) {
  output->length = 0;
  if (setjmp(output->too_long)) return false;
  return demangler(mangled, options, append, output) && output->length;
}

static void remove_abi_tags(char *name) {
  char *to = name;
  for (const char *from = name; *from;) {
    const char *end = from > name && strncmp(from, "[abi:", 5) == 0 ? strchr(from, ']') : NULL;
    if (end)
      from = end + 1;
    else
      *to++ = *from++;
  }
  *to = '\0';
}

// The end of the hash with which Rust's older mangling ends, or NULL. Such a name may have dots before that.
static const char *end_of_rust_hash(const char *symbol) {
  enum { DIGITS = 16 };
  for (const char *at = symbol; (at = strstr(at, "17h"));) {
    at += strlen("17h");
    if (strspn(at, "0123456789abcdef") == DIGITS && at[DIGITS] == 'E') return at + DIGITS + 1;
  }
  return NULL;
}

bool symbol_is_rust(const char *symbol) { return strncmp(symbol, "_R", 2) == 0 || end_of_rust_hash(symbol); }

size_t symbol_stem_length(const char *symbol) {
  const char *end = end_of_rust_hash(symbol);
  return end ? (size_t)(end - symbol) : strcspn(symbol, ".@");
}

const char *binary_join(Binary *binary, const char *first, const char *second, const char *third) {
  char *joined = arena_allocate(&binary->arena, strlen(first) + strlen(second) + strlen(third) + 1);
  stpcpy(stpcpy(stpcpy(joined, first), second), third);
  return joined;
}

// `tail` is a version or "@plt". The short name keeps only the latter, and a clone's suffix, such as ".cold".
static void fill_names(Binary *binary, const char *bare, const char *tail, Names *names) {
  const char *short_tail = strcmp(tail, "@plt") == 0 ? tail : "";
  if (tail[0] && bare[0]) names->name = binary_join(binary, bare, short_tail, "");
  if (bare[0] != '_' || strlen(bare) > MAX_MANGLED_BYTES) return;
  Output output;
  int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
  if (demangle(rust_demangle_callback, bare, 0, &output)) {
    names->name = binary_join(binary, output.text, short_tail, "");
    if (demangle(rust_demangle_callback, bare, DMGL_VERBOSE, &output))
      names->full_name = binary_join(binary, output.text, tail, "");
  } else if (demangle(cplus_demangle_v3_callback, bare, options | DMGL_PARAMS, &output)) {
    names->name = names->full_name = binary_join(binary, output.text, tail, "");
    if (bare[1] != 'Z' || !demangle(cplus_demangle_v3_callback, bare, options, &output)) return;
    remove_abi_tags(output.text);
    names->name = binary_join(binary, output.text, bare + strcspn(bare, "."), short_tail);
  }
}

static Names *new_names(Binary *binary, const void *key, const char *symbol) {
  Names *names = arena_copy(&binary->arena, &(Names){symbol, symbol, symbol}, sizeof(Names));
  map_put(&binary->names, (uintptr_t)key, (uintptr_t)names);
  return names;
}

const Names *binary_demangle(Binary *binary, const char *symbol) {
  Names *names = map_get_pointer(&binary->names, (uintptr_t)symbol);
  if (names) return names;
  names = new_names(binary, symbol, symbol);
  const char *tail = symbol + strcspn(symbol, "@");
  char *bare = tail[0] ? memory_format("%.*s", (int)(tail - symbol), symbol) : NULL;
  fill_names(binary, bare ? bare : symbol, tail, names);
  free(bare);
  return names;
}

const Names *binary_function_names(Binary *binary, const Function *function) {
  const char *symbol = binary_function_symbol(binary, function);
  if (symbol[0]) return binary_demangle(binary, symbol);
  const Names *names = map_get_pointer(&binary->names, (uintptr_t)function);
  if (names) return names;
  char offset[sizeof "+0x" + 16];
  (void)snprintf(offset, sizeof offset, "+0x%" PRIx64, function->address);
  return new_names(binary, function,
                   binary_join(binary, binary->name, offset, function->kind == FUNCTION_PLT ? "@plt" : ""));
}
