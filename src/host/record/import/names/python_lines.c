// Follows the indentation of a file's definitions, passing over comments, strings and continued lines.
#include "import/names/python_lines.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"

enum { MAX_SOURCE_BYTES = 64 << 20, SEVERAL = -1, TRIPLE = 3 };

typedef struct {
  size_t indent, name_length;  // the qualified name's length outside it
} Scope;

typedef struct {
  Map *known;
  uint64_t path_hash;
  Text name;  // of the innermost scope, as a prefix
  VECTOR(Scope) scopes;
  char quote[TRIPLE + 1];  // that ends the open string; or empty
  size_t brackets;
} Scanner;

static uint64_t key_of(uint64_t path_hash, const char *name, size_t length) {
  return path_hash * 31 + hash_bytes(name, length);
}

static void skim_line(Scanner *scanner, const char *next) {
  while (*next && (scanner->quote[0] || *next != '#')) {
    size_t length = 1;
    if (*next == '\\' && next[1]) {
      length = 2;
    } else if (scanner->quote[0] && starts_with(next, scanner->quote)) {
      length = strlen(scanner->quote);
      scanner->quote[0] = '\0';
    } else if (!scanner->quote[0] && (*next == '"' || *next == '\'')) {
      length = next[1] == *next && next[2] == *next ? TRIPLE : 1;
      *(char *)mempcpy(scanner->quote, next, length) = '\0';
    } else if (!scanner->quote[0]) {
      scanner->brackets += strchr("([{", *next) != NULL;
      scanner->brackets -= scanner->brackets && strchr(")]}", *next);
    }
    next += length;
  }
  if (scanner->quote[0] && !scanner->quote[1]) scanner->quote[0] = '\0';
}

static bool skip_word(const char **text, const char *word) {
  size_t blanks = starts_with(*text, word) ? strspn(*text + strlen(word), " \t") : 0;
  if (blanks) *text += strlen(word) + blanks;
  return blanks;
}

static void read_statement(Scanner *scanner, const char *line, uint32_t number) {
  size_t indent = strspn(line, " \t");
  line += indent;
  if (strchr("#\r\n", *line)) return;
  while (scanner->scopes.count && scanner->scopes.items[scanner->scopes.count - 1].indent >= indent)
    scanner->name.count = scanner->scopes.items[--scanner->scopes.count].name_length;
  skip_word(&line, "async");
  bool is_function = skip_word(&line, "def");
  if (!is_function && !skip_word(&line, "class")) return;
  VECTOR_PUSH(&scanner->scopes, (Scope){indent, scanner->name.count});
  text_add_bytes(&scanner->name, line, strcspn(line, " \t([:\r\n"));
  uint64_t key = key_of(scanner->path_hash, scanner->name.items, scanner->name.count);
  map_put(scanner->known, key, map_get(scanner->known, key) ? (uint64_t)SEVERAL : number);
  text_add(&scanner->name, is_function ? ".<locals>." : ".");
}

static void read_source(Map *known, const char *path, uint64_t path_hash) {
  struct stat status;
  bool is_usable =
      *path == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= MAX_SOURCE_BYTES;
  FILE *file = is_usable ? fopen(path, "re") : NULL;
  map_put(known, key_of(path_hash, "", 0), file ? 1 : (uint64_t)SEVERAL);
  if (!file) return;
  Scanner scanner = {known, .path_hash = path_hash};
  char *line = NULL;
  size_t room = 0;
  for (uint32_t number = 1; getline(&line, &room, file) > 0; number++) {
    const char *text = line + (number == 1 && starts_with(line, "\xef\xbb\xbf") ? strlen("\xef\xbb\xbf") : 0);
    if (!scanner.quote[0] && !scanner.brackets) read_statement(&scanner, text, number);
    skim_line(&scanner, text);
  }
  free(line);
  (void)fclose(file);
  VECTOR_FREE(&scanner.name);
  VECTOR_FREE(&scanner.scopes);
}

uint32_t python_line_of(Map *known, const char *path, const char *name) {
  uint64_t path_hash = hash_string(path);
  if (!map_get(known, key_of(path_hash, "", 0))) read_source(known, path, path_hash);
  size_t length = strcmp(name, "<module>") == 0 ? 0 : strlen(name);
  for (const char *dot; length && name[length - 1] == '>' && (dot = memrchr(name, '.', length));)
    length = (size_t)(dot - name);
  uint64_t line = map_get(known, key_of(path_hash, name, length));
  return line == (uint64_t)SEVERAL ? 0 : (uint32_t)line;
}
