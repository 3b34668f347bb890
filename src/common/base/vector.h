// A growable array of any type. A zeroed one is empty. The macros evaluate the vector more than once.
#pragma once

#include <stdlib.h>

#include "base/memory.h"

#define VECTOR(Type) \
  struct {           \
    Type *items;     \
    size_t count;    \
    size_t capacity; \
  }

// Returns items, moved if it had no room for `needed` of them.
static inline void *vector_grown(void *items, size_t *capacity, size_t needed, size_t item_size) {
  if (items && needed <= *capacity) return items;
  *capacity = needed > 2 * *capacity ? needed + 7 : 2 * *capacity;
  return memory_resize(items, *capacity, item_size);
}

#define VECTOR_RESERVE(vector, needed) \
  ((vector)->items = vector_grown((vector)->items, &(vector)->capacity, (needed), sizeof(__typeof__(*(vector)->items))))

#define VECTOR_PUSH(vector, ...)                        \
  do {                                                  \
    __typeof__(*(vector)->items) pushed_ = __VA_ARGS__; \
    VECTOR_RESERVE(vector, (vector)->count + 1);        \
    (vector)->items[(vector)->count++] = pushed_;       \
  } while (0)

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared
#define VECTOR_EACH(item, vector)                                                                                  \
  for (__typeof__(*(vector)->items) *item = (vector)->items; (size_t)((item) - (vector)->items) < (vector)->count; \
       (item)++)
// NOLINTEND(bugprone-macro-parentheses)

#define VECTOR_SORT(vector, compare) \
  ((vector)->count ? qsort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), (compare)) : (void)0)

#define VECTOR_FREE(vector) (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)
