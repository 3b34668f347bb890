// Builds text for people to read, from names that may hold any bytes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/vector.h"

// Not ended by NUL, except by text_string. A zeroed one is empty; VECTOR_FREE frees it.
typedef VECTOR(char) Text;

void text_add_bytes(Text *text, const char *bytes, size_t count);
void text_add(Text *text, const char *string);
void text_add_repeated(Text *text, char character, size_t count);
void text_add_format(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_add_number(Text *text, uint64_t number, bool grouped);
// Borrowed until the text changes.
const char *text_string(Text *text);

// The length of the UTF-8 character that the string starts with, or 0 if that is invalid.
size_t text_decode(const char *string, uint32_t *code);
// Whether a terminal would act on the character instead of showing it.
bool text_is_control(uint32_t code);
// Writes control characters and invalid UTF-8 as \n, \t or \xNN. The rest of this file expects such text.
void text_add_escaped(Text *text, const char *string);
// Adds the words as a shell would need them, escaped.
void text_add_command(Text *text, const char *const *words, size_t count);
// Adds a JSON string. That cannot hold invalid UTF-8, so such a byte becomes the four characters \xNN.
void text_add_json(Text *text, const char *string);

// Removes blanks, no-break spaces among them, from both ends, in place.
char *text_trim(char *text);

// In terminal columns.
size_t text_width(const Text *text);

#define ELLIPSIS "..."
enum { ELLIPSIS_WIDTH = sizeof ELLIPSIS - 1 };

typedef enum { CUT_START, CUT_MIDDLE, CUT_END } CutPlace;

// Replaces a part by "..." if the text is too wide. The width is at least 3.
void text_cut(Text *text, size_t width, CutPlace place);

static inline bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

// What follows the folder and its slash; empty for the folder itself, and NULL for a path outside it.
const char *path_within(const char *path, const char *folder);

// Reads digits in lower case, and leaves `text` after them. Unlike strtoull it needs no locale, so it takes no lock.
uint64_t read_digits(const char **text, size_t base);
