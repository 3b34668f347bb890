// Binary search, for any array and any order.
#pragma once

#include <stddef.h>

// The first index from `first` up to `end` at which `is_before` is false, or else `end`. That is an expression of
// `index`, and must be true for a leading part of the range and false for the rest.
// NOLINTBEGIN(bugprone-macro-parentheses): `index` is being declared
#define SEARCH(index, first, end, is_before)    \
  __extension__({                               \
    size_t low_ = (first), high_ = (end);       \
    while (low_ < high_) {                      \
      size_t index = low_ + (high_ - low_) / 2; \
      if (is_before)                            \
        low_ = index + 1;                       \
      else                                      \
        high_ = index;                          \
    }                                           \
    low_;                                       \
  })
// NOLINTEND(bugprone-macro-parentheses)
