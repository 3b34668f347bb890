// An error message. The code that knows the cause words it, callers add what they were doing, and cli/ prints it.
#pragma once

#include <stdbool.h>

typedef struct {
  char text[1024];
} Error;

// All return false, so that a failing function can end with `return error_set(...)`.
bool error_set(Error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Puts the text and ": " before the message.
bool error_prefix(Error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool error_append(Error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
