// Matches symbols with the table of usual allocators, and with the user's.
#include "launch/allocators.h"

#include <string.h>

#include "binary/patchability.h"
#include "launch/allocator_syntax.h"

#define PLACES(pointer, out, alignment, count, size)   \
  {                                                    \
    .places = { pointer, out, alignment, count, size } \
  }
#define NEW(alignment) \
  { .places = {[RAW_HEAP_ALIGNMENT] = (alignment), [RAW_HEAP_SIZE] = 1}, .kind = RAW_ALLOCATOR_OPERATOR }

static const struct {
  const char *symbols;  // with spaces between
  RawAllocator allocator;
} USUAL[] = {
    {"malloc valloc pvalloc mallocx", PLACES(0, 0, 0, 0, 1)},
    {"calloc", PLACES(0, 0, 0, 1, 2)},
    {"realloc rallocx", PLACES(1, 0, 0, 0, 2)},
    {"reallocarray", PLACES(1, 0, 0, 2, 3)},
    {"memalign aligned_alloc", PLACES(0, 0, 1, 0, 2)},
    {"posix_memalign", PLACES(0, 1, 2, 0, 3)},
    {"free cfree free_sized free_aligned_sized dallocx sdallocx", PLACES(1, 0, 0, 0, 0)},
    {"_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t", NEW(0)},
    {"_ZnwmSt11align_val_t _ZnamSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t",
     NEW(2)},
    {"_ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t _ZdlPvSt11align_val_t "
     "_ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t _ZdlPvSt11align_val_tRKSt9nothrow_t "
     "_ZdaPvSt11align_val_tRKSt9nothrow_t",
     {.places = {[RAW_HEAP_POINTER] = 1}, .kind = RAW_ALLOCATOR_OPERATOR}},
    {"exit quick_exit", {.kind = RAW_ALLOCATOR_EXIT}},
    {"execl execle execlp execv execve execveat execvp execvpe fexecve", {.kind = RAW_ALLOCATOR_EXEC}},
    {"_IO_file_doallocate", {.kind = RAW_ALLOCATOR_BUFFERS}},
};

static const RawAllocator HIDDEN = {.kind = RAW_ALLOCATOR_HIDDEN};

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static void index_usual(Allocators *allocators) {
  for (size_t i = 0; i < COUNT_OF(USUAL); i++) {
    for (const char *symbol = USUAL[i].symbols; *symbol; symbol += strspn(symbol, " ")) {
      size_t length = strcspn(symbol, " ");
      map_put(&allocators->usual, hash_bytes(symbol, length), (uintptr_t)&USUAL[i].allocator);
      symbol += length;
    }
  }
}

// glibc and jemalloc have a second name for each. A symbol's version is left out.
static const RawAllocator *find_usual(const Allocators *allocators, const char *symbol) {
  static const char *const prefixes[] = {"__libc_", "je_"};
  for (size_t i = 0; i < COUNT_OF(prefixes); i++)
    if (starts_with(symbol, prefixes[i])) symbol += strlen(prefixes[i]);
  return map_get_pointer(&allocators->usual, hash_bytes(symbol, strcspn(symbol, "@")));
}

static const RawAllocator *find_named(Allocators *allocators, const char *name) {
  VECTOR_EACH(named, &allocators->named) {
    if (strcmp(named->name, name) != 0) continue;
    named->has_matched = true;
    return &named->allocator;
  }
  return NULL;
}

static const RawAllocator *find(Allocators *allocators, Binary *binary, const Function *function) {
  const RawAllocator *named = NULL, *usual = NULL;
  if (allocators->named.count) {
    const Names *names = binary_function_names(binary, function);
    named = find_named(allocators, names->full_name);
    if (!named) named = find_named(allocators, names->name);
  }
  const char *symbol = binary_function_symbol(binary, function);
  for (size_t i = 0; symbol; symbol = binary_function_alias(binary, function, i++)) {
    if (!named) named = find_named(allocators, symbol);
    if (!usual) usual = find_usual(allocators, symbol);
  }
  return named ? named : usual;
}

// The C++ library's operators only pass their calls on, so `delete` can wait until it comes to `free`.
static bool suit_to_library(const Allocators *allocators, const char *library, RawAllocator *allocator) {
  bool forwards =
      starts_with(library, "libstdc++.so") || starts_with(library, "libc++.so") || starts_with(library, "libc++abi.so");
  if (!forwards || allocator->kind != RAW_ALLOCATOR_OPERATOR) return true;
  allocator->kind = RAW_ALLOCATOR_FORWARDS;
  return allocator->places[RAW_HEAP_SIZE] || allocators->keeps_calls;
}

static PlanBytes list_allocators(void *context, Binary *binary, bool is_program) {
  Allocators *allocators = context;
  size_t count;
  const Function *functions = binary_functions(binary, &count);
  VECTOR(RawAllocator) found = {0};
  VECTOR_RESERVE(&found, 1);
  bool has_malloc = false, has_named = false, has_exit = false;
  for (const Function *function = functions; function < functions + count; function++) {
    if (function->kind != FUNCTION_SYMBOL || (function->flags & (FUNCTION_COLD | FUNCTION_IFUNC))) continue;
    const RawAllocator *known = find(allocators, binary, function);
    if (!known) continue;
    has_malloc |= known == &USUAL[0].allocator;
    has_named |= known->kind == RAW_ALLOCATOR_NAMED;
    has_exit |= known->kind == RAW_ALLOCATOR_EXIT;
    RawAllocator allocator = *known;
    if (suit_to_library(allocators, binary_name(binary), &allocator) &&
        binary_address_to_offset(binary, function->address, &allocator.offset))
      VECTOR_PUSH(&found, allocator);
  }
  VECTOR_EACH(allocator, &found) {
    allocator->fills_file = has_malloc && !has_exit && !is_program;
    if (allocator->fills_file && allocator->kind == RAW_ALLOCATOR_OPERATOR) allocator->kind = RAW_ALLOCATOR_BASIC;
  }
  if (is_program && !has_malloc && !has_named && !binary_dynamic_entry(binary, DT_NEEDED)) VECTOR_PUSH(&found, HIDDEN);
  size_t size = found.count * sizeof *found.items;
  PlanBytes answer = {arena_copy(&allocators->arena, found.items, size), size};
  VECTOR_FREE(&found);
  return answer;
}

// The dynamic linker's first blocks come from functions of its own that are named like the C library's.
static bool is_dynamic_linker(const char *path) { return starts_with(basename(path), "ld-linux"); }

PlanBytes allocators_answer(void *context, const char *path, const RawFileIdentity *file, bool is_program) {
  Allocators *allocators = context;
  if (!allocators->usual.count) index_usual(allocators);
  if (is_dynamic_linker(path)) return (PlanBytes){"", 0};
  return answers_find(&allocators->answers, &allocators->where, path, file, is_program, list_allocators, allocators);
}

bool allocators_add(Allocators *allocators, const char *specification, Error *err) {
  char *rest = arena_string(&allocators->arena, specification);
  for (size_t position = 0; rest; position++) {
    NamedAllocator named = {.allocator.kind = RAW_ALLOCATOR_NAMED};
    if (!allocator_parse(&rest, position, &named.name, named.allocator.places, err))
      return error_prefix(err, "cannot use --allocator '%s'", specification);
    VECTOR_PUSH(&allocators->named, named);
  }
  return true;
}

void allocators_free(Allocators *allocators) {
  VECTOR_FREE(&allocators->named);
  map_free(&allocators->usual);
  answers_free(&allocators->answers);
  arena_free(&allocators->arena);
}
