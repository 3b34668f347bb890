// Matches symbols with the table of usual allocators, and with the user's.
#include "launch/allocators.h"

#include <string.h>

#include "base/text.h"
#include "binary/patchability.h"
#include "launch/allocator_syntax.h"
#include "launch/usual_allocators.h"

static const RawAllocator HIDDEN = {.kind = RAW_ALLOCATOR_HIDDEN};

static const RawAllocator *find_named(Allocators *allocators, const char *name) {
  VECTOR_EACH(named, &allocators->named) {
    if (strcmp(named->name, name) != 0) continue;
    named->has_matched = true;
    return &named->allocator;
  }
  return NULL;
}

static bool find(Allocators *allocators, const UsualAllocators *usual, Binary *binary, const Function *function,
                 RawAllocator *allocator) {
  const RawAllocator *named = NULL;
  bool is_usual = false;
  if (allocators->named.count) {
    const Names *names = binary_function_names(binary, function);
    named = find_named(allocators, names->full_name);
    if (!named) named = find_named(allocators, names->name);
  }
  const char *symbol = binary_function_symbol(binary, function);
  for (size_t i = 0; symbol; symbol = binary_function_alias(binary, function, i++)) {
    if (!named) named = find_named(allocators, symbol);
    // An operator that is only another name for malloc or free is that function.
    if (!is_usual || allocator->kind != RAW_ALLOCATOR_BASIC)
      is_usual |= usual_allocators_find(usual, symbol, allocator);
  }
  if (named) *allocator = *named;
  return named || is_usual;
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
  UsualAllocators usual = usual_allocators_open(binary);
  bool has_malloc = false, has_named = false, has_exit = false;
  for (const Function *function = functions; function < functions + count; function++) {
    if (function->kind != FUNCTION_SYMBOL || (function->flags & (FUNCTION_COLD | FUNCTION_IFUNC))) continue;
    RawAllocator allocator;
    if (!find(allocators, &usual, binary, function, &allocator)) continue;
    has_malloc |= allocator.kind == RAW_ALLOCATOR_BASIC && allocator.places[RAW_HEAP_SIZE] == 1;
    has_named |= allocator.kind == RAW_ALLOCATOR_NAMED;
    has_exit |= allocator.kind == RAW_ALLOCATOR_EXIT;
    if (suit_to_library(allocators, binary_name(binary), &allocator) &&
        binary_address_to_offset(binary, function->address, &allocator.offset))
      VECTOR_PUSH(&found, allocator);
  }
  VECTOR_EACH(allocator, &found) {
    allocator->fills_file = has_malloc && !has_exit && !is_program;
    if (allocator->fills_file && allocator->kind == RAW_ALLOCATOR_OPERATOR) allocator->kind = RAW_ALLOCATOR_BASIC;
  }
  bool is_static = is_program && !binary_dynamic_entry(binary, DT_NEEDED);
  if (!has_malloc && !has_named && (is_static || usual.hides_one)) VECTOR_PUSH(&found, HIDDEN);
  usual_allocators_close(&usual);
  size_t size = found.count * sizeof *found.items;
  PlanBytes answer = {arena_copy(&allocators->arena, found.items, size), size};
  VECTOR_FREE(&found);
  return answer;
}

// The dynamic linker's first blocks come from functions of its own that are named like the C library's.
static bool is_dynamic_linker(const char *path) { return starts_with(basename(path), "ld-linux"); }

PlanBytes allocators_answer(void *context, const char *path, const FileIdentity *file, bool is_program) {
  Allocators *allocators = context;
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
  answers_free(&allocators->answers);
  arena_free(&allocators->arena);
}
