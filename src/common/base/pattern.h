// A pattern from the command line: a whole name taken literally, or else a POSIX extended regular expression.
#pragma once

#include <stddef.h>

#include "base/error.h"

// Read-only once compiled, so threads may share it.
typedef struct Pattern Pattern;

// Ordered by strength. Among many candidates, keep those with the strongest match: `main` then means only main if
// there is such a function, and `domain` too if there is not.
typedef enum {
  PATTERN_NO_MATCH,
  PATTERN_EXPRESSION,  // the regular expression matches part of the name
  PATTERN_LITERAL,     // the text is the whole name
} PatternMatch;

// Copies text. The caller frees the result. Text that is no regular expression is accepted if it could be a name, as
// `operator[]` could, and is searched for as it is; otherwise this sets err and returns NULL.
Pattern *pattern_compile(const char *text, Error *err);
void pattern_free(Pattern *pattern);

// Borrowed until pattern_free.
const char *pattern_text(const Pattern *pattern);

// A NULL name matches nothing.
PatternMatch pattern_match(const Pattern *pattern, const char *name);

// The strongest match among one thing's names, such as its short, full and mangled ones.
PatternMatch pattern_match_any(const Pattern *pattern, const char *const *names, size_t count);

// Whether the text is one of these names, which have spaces between them. They may be NULL.
bool pattern_is_among(const Pattern *pattern, const char *names);
bool word_is_among(const char *word, const char *names);
