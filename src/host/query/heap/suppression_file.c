// Reads a file of suppressions, in which the three forms may be mixed.
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/text_file.h"
#include "base/valgrind_names.h"
#include "query/heap/suppressions.h"

enum { MAX_RULES = 10000, MAX_STEPS = 500 };

typedef struct {
  Suppressions *suppressions;
  char *rest;
  size_t line;
} Reader;

// The next line that is not blank or a comment; NULL at the end.
static char *next_line(Reader *reader) {
  for (char *line; (line = text_file_next_line(&reader->rest));) {
    line = text_trim(line);
    reader->line++;
    if (*line && *line != '#') return line;
  }
  return NULL;
}

// What follows the word, or NULL.
static char *after(char *line, const char *word) {
  return strncasecmp(line, word, strlen(word)) == 0 ? text_trim(line + strlen(word)) : NULL;
}

// Only * and ? are special, so that `operator new[]` needs no escapes.
static void add_glob(Suppressions *suppressions, StepKind kind, const char *start, const char *text, const char *end) {
  char *whole = memory_format("%s%s%s", start, text, end);
  VECTOR_PUSH(&suppressions->steps,
              (SuppressionStep){kind, .glob = valgrind_glob(whole, strlen(whole), &suppressions->arena)});
  free(whole);
}

// LeakSanitizer's patterns match anywhere in a name, unless ^ or $ anchors them.
static bool add_sanitizer_step(Suppressions *suppressions, char *text, Error *err) {
  if (!*text) return error_set(err, "leak: needs a function, module or source file after it");
  char *last = text + strlen(text) - 1;
  bool ends = *last == '$';
  if (ends) *last = '\0';
  add_glob(suppressions, STEP_ANY_NAME, *text == '^' ? "" : "*", text + (*text == '^'), ends ? "" : "*");
  return true;
}

static bool read_line_rule(Suppressions *suppressions, char *line, Error *err) {
  for (char *hash = line; (hash = strchr(hash + 1, '#'));)  // a lambda's name has one too: {lambda()#1}
    if (isspace((unsigned char)hash[-1])) hash[0] = hash[hash[1] != '\0'] = '\0';
  VECTOR_PUSH(&suppressions->steps, (SuppressionStep){.kind = STEP_GAP});
  char *text = after(line, "leak:");
  if (text && *text != ':') return add_sanitizer_step(suppressions, text, err);
  Pattern *pattern = pattern_compile(text_trim(line), err);
  if (pattern) VECTOR_PUSH(&suppressions->steps, (SuppressionStep){STEP_PATTERN, .pattern = pattern});
  return pattern;
}

static bool is_thread_start(const Suppressions *suppressions, const char *text) {
  const char *callee = suppressions->steps.count ? suppressions->steps.items[suppressions->steps.count - 1].glob : NULL;
  return callee && strcmp(callee, "start_thread") == 0 && strcmp(text, "clone") == 0;
}

static bool add_valgrind_step(Suppressions *suppressions, char *line, Error *err) {
  static const struct {
    const char *word;
    StepKind kind;
  } words[] = {{"fun:", STEP_FUNCTION}, {"obj:", STEP_MODULE}, {"src:", STEP_SOURCE}, {"...", STEP_GAP}};
  for (size_t i = 0; i < COUNT_OF(words); i++) {
    char *text = after(line, words[i].word);
    if (!text) continue;
    if (strcmp(text, "UnknownInlinedFun") == 0) return true;  // an inlined frame may be left out
    if (words[i].kind == STEP_FUNCTION) text[strcspn(text, "@")] = '\0';
    // Valgrind's own allocators are in a library of its own, and it has one name for all that calls main.
    // It refuses clone3, so threads start in clone, and not in clone3 or __clone3.
    bool is_valgrinds = strstr(text, "vgpreload") || strcmp(text, "(below main)") == 0;
    add_glob(suppressions, words[i].kind, "", is_valgrinds || is_thread_start(suppressions, text) ? "*" : text, "");
    return true;
  }
  return error_set(err, "a frame is fun:NAME, obj:PATH, src:FILE or ..., not '%s'", line);
}

// Below the first frame of a stack, Valgrind may find more that are none.
static void drop_last_wildcards(Suppressions *suppressions, size_t first) {
  while (suppressions->steps.count > first + 1 &&
         strcmp(suppressions->steps.items[suppressions->steps.count - 1].glob, "*") == 0)
    suppressions->steps.count--;
}

// Adds no step for a block that is about another error than lost blocks.
static bool read_valgrind_rule(Reader *reader, Error *err) {
  Suppressions *suppressions = reader->suppressions;
  size_t count = 0, first = suppressions->steps.count;
  bool applies = true;
  for (char *line; (line = next_line(reader)); count++) {
    if (strcmp(line, "}") == 0) {
      drop_last_wildcards(suppressions, first);
      return count > 2 || error_set(err, "a block needs a name, a kind and a frame");
    }
    const char *kinds = after(line, "match-leak-kinds:");
    if (count == 1)
      applies = strcasestr(line, ":Leak");
    else if (count && kinds)
      applies &= strcasestr(kinds, "definite") || strcasestr(kinds, "indirect") || strcasestr(kinds, "all");
    else if (count > MAX_STEPS)
      return error_set(err, "a block has more than %d frames", MAX_STEPS);
    else if (count && applies && !add_valgrind_step(suppressions, line, err))
      return false;
  }
  return error_set(err, "the last block has no }");
}

static bool read_rules(Reader *reader, const char *path, Error *err) {
  Suppressions *suppressions = reader->suppressions;
  for (char *line; (line = next_line(reader));) {
    if (suppressions->rules.count == MAX_RULES) return error_set(err, "there are more than %d rules", MAX_RULES);
    size_t first = suppressions->steps.count, start = reader->line;
    if (!(strcmp(line, "{") == 0 ? read_valgrind_rule(reader, err) : read_line_rule(suppressions, line, err)))
      return false;
    if (suppressions->steps.count == first) continue;
    char *origin = memory_format("%s:%zu", path, start);
    VECTOR_PUSH(&suppressions->rules, (SuppressionRule){arena_string(&suppressions->arena, origin), first,
                                                        suppressions->steps.count - first});
    free(origin);
  }
  return true;
}

bool suppressions_read(Suppressions *suppressions, const char *path, Error *err) {
  Text text = {0};
  bool is_read = text_file_read(path, &text, err) || error_prefix(err, "--suppressions");
  Reader reader = {.suppressions = suppressions, .rest = text.items};
  is_read = is_read && (read_rules(&reader, path, err) || error_prefix(err, "%s:%zu", path, reader.line));
  VECTOR_FREE(&text);
  return is_read;
}

void suppressions_free(Suppressions *suppressions) {
  VECTOR_EACH(step, &suppressions->steps) {
    if (step->pattern) pattern_free(step->pattern);
  }
  VECTOR_FREE(&suppressions->steps);
  VECTOR_FREE(&suppressions->rules);
  arena_free(&suppressions->arena);
}
