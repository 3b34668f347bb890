// The forms are "py::A.f:/a/b.py", "JS:*f /a/b.js:3:16" and "long a.B.f(int)".
#include "import/names/script_names.h"

#include <ctype.h>

#include "base/text.h"

static char *cut(Arena *arena, const char *start, const char *end) {
  return memcpy(arena_allocate(arena, (size_t)(end - start) + 1), start, (size_t)(end - start));
}

const char *script_path_of(const char *location, Arena *arena) {
  if (!starts_with(location, "file:///")) return location;
  char *path = arena_string(arena, location + strlen("file://")), *end = path;
  for (const char *next = path; *next && *next != '?' && *next != '#'; end++) {
    bool is_escape = *next == '%' && isxdigit((unsigned char)next[1]) && isxdigit((unsigned char)next[2]);
    *end = (char)(is_escape ? strtol((char[]){next[1], next[2], '\0'}, NULL, 16) : *next);
    next += is_escape ? 3 : 1;
  }
  *end = '\0';
  return path;
}

static bool parse_python(const char *text, Arena *arena, ScriptName *result) {
  if (!starts_with(text, "py::")) return false;
  const char *start = text + strlen("py::"), *colon = strchr(start, ':');
  if (!colon || colon == start) return false;
  const char *name = cut(arena, start, colon), *symbol = arena_string(arena, text), *file = symbol + (colon + 1 - text);
  *result = (ScriptName){{name, name, symbol}, .file = *file ? file : NULL};
  return true;
}

// Cuts ":NUMBER" off the end of a text, if it is there.
static bool cut_number(const char *text, const char **end, uint32_t *number) {
  const char *digits = *end;
  while (digits > text && isdigit((unsigned char)digits[-1])) digits--;
  if (digits == *end || digits == text || digits[-1] != ':') return false;
  *number = (uint32_t)strtoul(digits, NULL, 10);
  *end = digits - 1;
  return true;
}

// Both a function's name and its file's may have spaces.
static const char *space_before_location(const char *text) {
  static const char *const STARTS[] = {" file://", " node:", " /"};
  const char *first = NULL;
  for (size_t i = 0; i < COUNT_OF(STARTS); i++) {
    const char *found = strstr(text, STARTS[i]);
    if (found && (!first || found < first)) first = found;
  }
  return first ? first : strrchr(text, ' ');
}

// As in "f-3-turbofan", with the function's index and its compiler.
static bool parse_webassembly(const char *text, Arena *arena, ScriptName *result) {
  const char *tier = strrchr(text, '-');
  if (!tier || (strcmp(tier, "-liftoff") != 0 && strcmp(tier, "-turbofan") != 0)) return false;
  const char *index = memrchr(text, '-', (size_t)(tier - text));
  if (!index || index == text) return false;
  const char *name = cut(arena, text, index);
  *result = (ScriptName){{name, name, arena_format(arena, "wasm:%.*s", (int)(tier - text), text)}, .is_of_v8 = true};
  return true;
}

static const char *after_v8_tag(const char *text) {
  static const char *const TAGS[] = {"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
  for (size_t i = 0; i < COUNT_OF(TAGS); i++)
    if (starts_with(text, TAGS[i])) return text + strlen(TAGS[i]);
  return NULL;
}

static bool parse_javascript(const char *text, Arena *arena, ScriptName *result) {
  if (!(text = after_v8_tag(text))) return false;
  if (parse_webassembly(text, arena, result)) return true;
  // The tier's mark, with an o before it for a loop that was compiled as it ran, and a quote for one closure's code.
  text += text[0] == 'o' && (text[1] == '*' || text[1] == '+');
  bool is_baseline = *text == '^';
  if (*text && strchr("~^+*", *text)) text += 1 + (text[1] == '\'');
  const char *space = space_before_location(text), *end = strchr(text, '\0');
  uint32_t line = 0, column = 0;
  if (!space || !cut_number(space, &end, &column)) return false;
  if (!cut_number(space, &end, &line)) {
    line = column;
    column = 1;
  }
  const char *name = space > text ? cut(arena, text, space) : line == 1 && column == 1 ? "<module>" : "<anonymous>";
  const char *location = end > space + 1 ? cut(arena, space + 1, end) : NULL;
  const char *symbol = arena_format(arena, "JS:%s %s:%u:%u", name, location ? location : "", line, column);
  *result = (ScriptName){{name, name, symbol}, location ? script_path_of(location, arena) : NULL, location, line, true,
                         is_baseline};
  return true;
}

// A hidden class, such as a lambda's, has its address in its name.
static char *without_addresses(const char *text, Arena *arena) {
  char *copy = arena_string(arena, text), *end = copy;
  while (*text) {
    bool is_address = (*text == '/' || *text == '+') && starts_with(text + 1, "0x");
    if (is_address) text += strlen("/0x") + strspn(text + strlen("/0x"), "0123456789abcdef");
    if (!is_address) *end++ = *text++;
  }
  *end = '\0';
  return copy;
}

static bool parse_java(const char *text, Arena *arena, ScriptName *result) {
  const char *space = strchr(text, ' '), *parameters = space ? strpbrk(space + 1, " (") : NULL;
  if (!parameters || *parameters != '(' || text[strlen(text) - 1] != ')' || memchr(text, ':', (size_t)(space - text)) ||
      !memchr(space, '.', (size_t)(parameters - space)))
    return false;
  const char *symbol = without_addresses(text, arena), *full_name = strchr(symbol, ' ') + 1;
  *result = (ScriptName){.names = {cut(arena, full_name, strchr(full_name, '(')), full_name, symbol}};
  return true;
}

bool script_name_parse(const char *text, Arena *arena, ScriptName *result) {
  return parse_python(text, arena, result) || parse_javascript(text, arena, result) || parse_java(text, arena, result);
}
