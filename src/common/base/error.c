// Formats error messages.
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool error_set(Error *err, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(err->text, sizeof err->text, format, arguments);
  va_end(arguments);
  return false;
}

bool error_prefix(Error *err, const char *format, ...) {
  Error cause = *err;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(err->text, sizeof err->text, format, arguments);
  va_end(arguments);
  size_t used = strlen(err->text);
  size_t room = sizeof err->text - used;
  if (room > sizeof ": ") snprintf(err->text + used, room, ": %.*s", (int)(room - sizeof ": "), cause.text);
  return false;
}

bool error_append(Error *err, const char *format, ...) {
  size_t used = strlen(err->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(err->text + used, sizeof err->text - used, format, arguments);
  va_end(arguments);
  return false;
}
