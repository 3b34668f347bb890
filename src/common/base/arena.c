// A bump allocator over a list of chunks.
#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#include <stdarg.h>
#include <stdio.h>
#include "base/memory.h"

enum { FIRST_CHUNK_BYTES = 8 << 10, MAX_CHUNK_BYTES = 256 << 10 };

struct ArenaChunk {
  struct ArenaChunk *next;
  size_t size;
};

void *arena_allocate(Arena *arena, size_t size) {
  size = ALIGN_UP(size, 8);
  if (!arena->next || size > arena->room) {
    size_t usual = arena->chunks ? 2 * arena->chunks->size : FIRST_CHUNK_BYTES;
    if (usual > MAX_CHUNK_BYTES) usual = MAX_CHUNK_BYTES;
    arena->room = size > usual ? size : usual;
    struct ArenaChunk *chunk = memory_zeroed(1, sizeof *chunk + arena->room);
    *chunk = (struct ArenaChunk){arena->chunks, arena->room};
    arena->chunks = chunk;
    arena->next = (char *)(chunk + 1);
  }
  void *block = arena->next;
  arena->next += size;
  arena->room -= size;
  return block;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size) {
  void *copy = arena_allocate(arena, size);
  return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(Arena *arena, const char *text) { return arena_copy(arena, text, strlen(text) + 1); }

void arena_free(Arena *arena) {
  while (arena->chunks) {
    struct ArenaChunk *chunk = arena->chunks;
    arena->chunks = chunk->next;
    free(chunk);
  }
  *arena = (Arena){0};
}

char *arena_format(Arena *arena, const char *format, ...) {
  va_list arguments, again;
  va_start(arguments, format);
  va_copy(again, arguments);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  char *text = arena_allocate(arena, size);
  vsnprintf(text, size, format, again);
  va_end(again);
  va_end(arguments);
  return text;
}
