// The pairs of functions by their whole names, so that thousands of limits need not each try every function.
#pragma once

#include "base/map.h"
#include "compare/diff/comparison.h"

// A zeroed one is empty, and is filled when it is first asked.
typedef struct {
  Map last;  // by a name's hash: an index in `links`, plus one
  VECTOR(struct NameLink {
    uint32_t pair;
    uint32_t before;  // as in `last`, or 0
  })
  links;
} NameIndex;

// As comparison_match for functions, but NULL without an error unless the text is a whole name.
bool *name_index_match(NameIndex *index, const Comparison *comparison, const char *text);
void name_index_free(NameIndex *index);
