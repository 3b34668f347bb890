// Prints messages.
#include "cli/message.h"

#include <stdarg.h>

#include "cli/format/output.h"

void message_print(const char *format, ...) {
  char line[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);

  Output out = output_open(stderr);
  text_add(&out.text, "census: ");
  text_add_escaped(&out.text, line);
  text_add(&out.text, "\n");
  output_close(&out);
}

void message_warn(const char *text) { message_print("warning: %s", text); }
