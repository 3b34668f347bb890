// Compiles and matches patterns.
#include "base/pattern.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

typedef enum {
  KIND_PLAIN,  // no special characters, or no valid expression: it is searched for as it is
  KIND_EXPRESSION,
} Kind;

struct Pattern {
  char *text;
  Kind kind;
  regex_t expression;
};

static size_t occurrences(const char *text, char wanted) {
  size_t count = 0;
  for (; *text; text++) count += *text == wanted;
  return count;
}

// Names have paired brackets, and do not begin as shell wildcards do. Nor do they hold ranges, classes or repetitions.
static bool could_be_name(const char *text, int failure) {
  if (failure == REG_ERANGE || failure == REG_ECTYPE || strstr(text, "(?")) return false;
  for (const char *brace = text; (brace = strchr(brace, '{')); brace++)
    if (isdigit((unsigned char)brace[1])) return false;
  return !strchr("*+?", text[0]) && !strchr(text, '\\') && occurrences(text, '(') == occurrences(text, ')') &&
         occurrences(text, '[') == occurrences(text, ']') && occurrences(text, '{') == occurrences(text, '}');
}

Pattern *pattern_compile(const char *text, Error *err) {
  if (!*text) {
    error_set(err, "a pattern is empty; use '.' to match every name");
    return NULL;
  }
  Pattern *pattern = memory_zeroed(1, sizeof *pattern);
  pattern->text = memory_format("%s", text);
  if (!strpbrk(text, ".[]()*+?{}|^$\\")) return pattern;

  int failure = regcomp(&pattern->expression, text, REG_EXTENDED | REG_NOSUB);
  pattern->kind = failure ? KIND_PLAIN : KIND_EXPRESSION;
  if (!failure || could_be_name(text, failure)) return pattern;

  char cause[128];
  regerror(failure, &pattern->expression, cause, sizeof cause);
  error_set(err, "the pattern '%s' is not a valid regular expression: %s%s", text, cause,
            text[0] == '*' ? "; write .* for any text" : "");
  pattern_free(pattern);
  return NULL;
}

void pattern_free(Pattern *pattern) {
  if (!pattern) return;
  if (pattern->kind == KIND_EXPRESSION) regfree(&pattern->expression);
  free(pattern->text);
  free(pattern);
}

const char *pattern_text(const Pattern *pattern) { return pattern->text; }

PatternMatch pattern_match(const Pattern *pattern, const char *name) {
  if (!name) return PATTERN_NO_MATCH;
  if (strcmp(name, pattern->text) == 0) return PATTERN_LITERAL;
  if (pattern->kind == KIND_PLAIN && strstr(name, pattern->text)) return PATTERN_EXPRESSION;
  if (pattern->kind == KIND_EXPRESSION && regexec(&pattern->expression, name, 0, NULL, 0) == 0)
    return PATTERN_EXPRESSION;
  return PATTERN_NO_MATCH;
}

PatternMatch pattern_match_any(const Pattern *pattern, const char *const *names, size_t count) {
  PatternMatch best = PATTERN_NO_MATCH;
  for (size_t i = 0; i < count && best != PATTERN_LITERAL; i++) {
    PatternMatch match = pattern_match(pattern, names[i]);
    if (match > best) best = match;
  }
  return best;
}

bool pattern_is_among(const Pattern *pattern, const char *names) { return word_is_among(pattern->text, names); }

bool word_is_among(const char *word, const char *names) {
  size_t length = strlen(word);
  for (const char *at = names; at && (at = strstr(at, word)); at++)
    if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' ')) return true;
  return false;
}
