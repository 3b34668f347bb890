// What a C library would provide. None of it uses a variable, so it also works in an image that cannot be written.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/address.h"

// Zeroed and private; NULL on failure.
void *system_map(size_t size);
void system_unmap(const void *address, size_t size);
// Returns the mask from before.
uint64_t system_set_mask(uint64_t signals);

// A whole file, with a NUL after it. It is empty if the file cannot be read.
typedef struct {
  char *text;
  size_t size, room;
} Contents;

Contents system_read(const char *path);
void contents_free(Contents *contents);

// A line of /proc/self/maps.
typedef struct {
  TargetAddress start, end;
  uint64_t offset, inode;
  bool is_executable;
  const char *path;
  char *rest;
} Mapping;

// for (Mapping mapping = {.rest = maps.text}; mapping_next(&mapping);) ... It changes the text.
bool mapping_next(Mapping *mapping);

// Reads digits, and moves past them.
uint64_t text_take_number(const char **text, unsigned base);
// What follows the prefix, or NULL if the text does not start with it.
const char *text_after(const char *text, const char *prefix);
bool text_equal(const char *left, const char *right);
// These two append, and return where they put the NUL.
char *text_put(char *to, const char *text);
char *text_put_number(char *to, uint64_t number, unsigned base);
