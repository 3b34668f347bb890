// One-line messages on standard error. Control characters and invalid UTF-8 in them are escaped.
#pragma once

// Prints "census: " and the text.
void message_print(const char *format, ...) __attribute__((format(printf, 1, 2)));
// Prints "census: warning: " and the text.
void message_warn(const char *text);
