// Allocation that cannot fail.
#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((weak)) void memory_exhausted(void) {
  fputs("census: out of memory\n", stderr);
  _exit(125);
}

static void *checked(void *block) {
  if (!block) memory_exhausted();
  return block;
}

void *memory_zeroed(size_t count, size_t size) { return checked(calloc(count ? count : 1, size)); }

void *memory_resize(void *old, size_t count, size_t size) {
  return checked(reallocarray(old, count ? count : 1, size));
}

char *memory_format(const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  return checked(length < 0 ? NULL : text);
}
