// Memory for many small objects that are freed together. A zeroed arena is empty.
#pragma once

#include <stddef.h>

typedef struct {
  struct ArenaChunk *chunks;
  char *next;
  size_t room;
} Arena;

// Zeroed and 8-aligned. Valid until arena_free.
void *arena_allocate(Arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *bytes, size_t size) __attribute__((returns_nonnull));
char *arena_string(Arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
void arena_free(Arena *arena);
