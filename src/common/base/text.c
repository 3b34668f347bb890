// Escapes, measures and cuts text.
#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

void text_add_bytes(Text *text, const char *bytes, size_t count) {
  VECTOR_RESERVE(text, text->count + count + 1);
  if (count) memcpy(text->items + text->count, bytes, count);
  text->count += count;
}

void text_add(Text *text, const char *string) { text_add_bytes(text, string, strlen(string)); }

void text_add_repeated(Text *text, char character, size_t count) {
  VECTOR_RESERVE(text, text->count + count + 1);
  memset(text->items + text->count, character, count);
  text->count += count;
}

void text_add_format(Text *text, const char *format, ...) {
  va_list arguments;
  char small[128];  // most are formatted only once
  va_start(arguments, format);
  int length = vsnprintf(small, sizeof small, format, arguments);
  va_end(arguments);
  if (length < 0) return;
  if ((size_t)length < sizeof small) {
    text_add_bytes(text, small, length);
    text->items[text->count] = 0;
    return;
  }
  VECTOR_RESERVE(text, text->count + length + 1);
  va_start(arguments, format);
  text->count += vsnprintf(text->items + text->count, length + 1, format, arguments);
  va_end(arguments);
}

void text_add_number(Text *text, uint64_t number, bool grouped) {
  char digits[32], *end = digits + sizeof digits, *start = end;
  do {
    if (grouped && (end - start) % 4 == 3) *--start = ',';
    *--start = (char)('0' + number % 10);
  } while (number /= 10);
  text_add_bytes(text, start, end - start);
}

const char *text_string(Text *text) {
  VECTOR_RESERVE(text, text->count + 1);
  text->items[text->count] = 0;
  return text->items;
}

size_t text_decode(const char *string, uint32_t *code) {
  static const uint32_t least_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
  const uint8_t *bytes = (const uint8_t *)string;
  *code = bytes[0];
  if (bytes[0] < 0x80) return 1;
  if (bytes[0] < 0xc0 || bytes[0] > 0xf4) return 0;
  size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
  *code &= 0x7fu >> length;
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xc0) != 0x80) return 0;
    *code = *code << 6 | (bytes[i] & 0x3f);
  }
  bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
  return *code < least_code[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

bool text_is_control(uint32_t code) {
  bool breaks_or_reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < ' ' || (code >= 0x7f && code <= 0x9f) || breaks_or_reorders;
}

void text_add_escaped(Text *text, const char *string) {
  while (true) {
    size_t plain = 0;
    while (string[plain] >= ' ' && string[plain] < 0x7f) plain++;
    text_add_bytes(text, string, plain);
    string += plain;
    if (!*string) return;

    uint32_t code;
    size_t length = text_decode(string, &code);
    if (length && !text_is_control(code)) {
      text_add_bytes(text, string, length);
      string += length;
    } else if (*string == '\n' || *string == '\t') {
      text_add(text, *string++ == '\n' ? "\\n" : "\\t");
    } else {
      text_add_format(text, "\\x%02x", (uint8_t)*string++);
    }
  }
}

void text_add_json(Text *text, const char *string) {
  static const bool is_plain[256] = {[' ' ... '!'] = true, ['#' ... '['] = true, [']' ... '~'] = true};
  VECTOR_PUSH(text, '"');
  while (true) {
    size_t plain = 0;
    while (is_plain[(uint8_t)string[plain]]) plain++;
    text_add_bytes(text, string, plain);
    string += plain;
    if (!*string) break;

    uint32_t code;
    size_t length = text_decode(string, &code);
    if (!length)
      text_add_format(text, "\\\\x%02x", (uint8_t)*string);
    else if (code == '"' || code == '\\')
      text_add_format(text, "\\%c", *string);
    else if (text_is_control(code))
      text_add_format(text, "\\u%04x", code);
    else
      text_add_bytes(text, string, length);
    string += length ? length : 1;
  }
  text_add(text, "\"");
}

static void add_shell_word(Text *text, const char *word) {
  bool plain = *word;
  for (const char *c = word; *c; c++) plain &= isalnum((unsigned char)*c) || strchr("%+,-./:=@_", *c);
  if (!plain) text_add(text, "'");
  for (const char *c = word; *c; c++) {
    if (*c == '\'') text_add(text, "'\\'");
    text_add_bytes(text, c, 1);
  }
  if (!plain) text_add(text, "'");
}

void text_add_command(Text *text, const char *const *words, size_t count) {
  Text line = {0};
  for (size_t i = 0; i < count; i++) {
    if (i) text_add(&line, " ");
    add_shell_word(&line, words[i]);
  }
  text_add_escaped(text, text_string(&line));
  VECTOR_FREE(&line);
}

// Returns the width of the character at *offset, and moves past it.
static size_t step(const Text *text, size_t *offset) {
  uint32_t code;
  size_t length = text->items[*offset] > 0 ? 1 : text_decode(text->items + *offset, &code);
  *offset += length ? length : 1;
  if (length <= 1) return 1;
  // census itself stays in the C locale, so that patterns and numbers do not depend on the user's.
  static locale_t unicode;
  if (!unicode) unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
  locale_t previous = uselocale(unicode);
  int width = wcwidth((wchar_t)code);
  uselocale(previous);
  return width < 0 ? 1 : width;
}

size_t text_width(const Text *text) {
  size_t width = 0;
  while (width < text->count && text->items[width] > 0) width++;  // ASCII
  for (size_t offset = width; offset < text->count;) width += step(text, &offset);
  return width;
}

void text_cut(Text *text, size_t width, CutPlace place) {
  size_t left = text_width(text);
  if (left <= width) return;
  size_t room = width - ELLIPSIS_WIDTH;
  const size_t head_rooms[] = {[CUT_START] = 0, [CUT_MIDDLE] = room / 3, [CUT_END] = room};
  size_t head_end = 0, tail_start = 0, passed = 0;
  while (left > room - head_rooms[place]) {
    size_t character_width = step(text, &tail_start);
    left -= character_width;
    passed += character_width;
    if (passed <= head_rooms[place]) head_end = tail_start;
  }
  // More than three columns go, and a column takes at least a byte, so the ellipsis fits in their place.
  size_t tail_bytes = text->count - tail_start;
  memcpy(text->items + head_end, ELLIPSIS, ELLIPSIS_WIDTH);
  memmove(text->items + head_end + ELLIPSIS_WIDTH, text->items + tail_start, tail_bytes);
  text->count = head_end + ELLIPSIS_WIDTH + tail_bytes;
}

char *text_trim(char *text) {
  while (isspace((unsigned char)*text) || strncmp(text, "\xc2\xa0", 2) == 0) text += *text == '\xc2' ? 2 : 1;
  char *end = text + strlen(text);
  while (end > text && (isspace((unsigned char)end[-1]) || (end - text > 1 && strncmp(end - 2, "\xc2\xa0", 2) == 0)))
    end -= end[-1] == '\xa0' ? 2 : 1;
  *end = '\0';
  return text;
}

const char *path_within(const char *path, const char *folder) {
  if (!starts_with(path, folder)) return NULL;
  const char *rest = path + strlen(folder);
  return *rest == '/' ? rest + 1 : *rest ? NULL : rest;
}

uint64_t read_digits(const char **text, size_t base) {
  static const char DIGITS[] = "0123456789abcdef";
  uint64_t number = 0;
  for (const char *digit; (digit = memchr(DIGITS, **text, base)); ++*text) number = number * base + (digit - DIGITS);
  return number;
}
