// Finds the names nearest to a misspelt one.
#pragma once

#include <stddef.h>

#include "base/error.h"

enum { SUGGEST_MAX_NAMES = 3 };

// Start with `Suggestions near = {.wanted = text};`, then offer every candidate.
typedef struct {
  const char *wanted;
  const char *names[SUGGEST_MAX_NAMES];  // the nearest so far, all at the same distance; borrowed
  size_t count;
  size_t distance;
} Suggestions;

// Keeps the name if it is a few edits from the wanted one, or begins with it, and no nearer one is known. Letter case
// is ignored, and so is a NULL name.
void suggest_offer(Suggestions *suggestions, const char *name);

// Appends "; did you mean 'a' or 'b'?" to the message, with `prefix` before each name. Returns whether there were any.
bool suggest_append(const Suggestions *suggestions, const char *prefix, Error *err);
