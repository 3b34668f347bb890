// Functions as Valgrind names them, and the globs that its options match them with.
#pragma once

#include "base/arena.h"

// The full name, but for Rust's functions, which go without their hash.
const char *valgrind_function_name(const char *name, const char *full_name, const char *symbol);

// Only * and ? are special to Valgrind. Returns the same pattern for fnmatch, kept in the arena.
const char *valgrind_glob(const char *text, size_t length, Arena *arena);
