// Keys are kept whole, so two that have one hash are still told apart.
#include "query/interner.h"

void interner_add_bytes(Interner *interner, const void *bytes, size_t size) {
  pack_number(&interner->next, size);
  pack_bytes(&interner->next, bytes, size);
}

void interner_add_text(Interner *interner, const char *text) {
  interner_add_bytes(interner, text, text ? strlen(text) + 1 : 0);
}

static uint32_t number_next(Interner *interner) {
  VECTOR_RESERVE(&interner->next, 1);
  const uint8_t *bytes = interner->next.items;
  size_t size = interner->next.count;
  uint64_t hash = hash_bytes(bytes, size);
  for (uint64_t id; (id = map_get(&interner->numbers, hash)); hash++) {
    const Packed *known = &interner->all.items[id - 1];
    if (known->size == size && memcmp(known->bytes, bytes, size) == 0) return (uint32_t)id - 1;
  }
  VECTOR_PUSH(&interner->all, (Packed){arena_copy(&interner->arena, bytes, size), size});
  map_put(&interner->numbers, hash, interner->all.count);
  return (uint32_t)interner->all.count - 1;
}

uint32_t interner_end(Interner *interner) {
  uint32_t number = number_next(interner);
  interner->next.count = 0;
  return number;
}

uint32_t interner_end_distinct(Interner *interner, Map *uses) {
  uint32_t number = number_next(interner);
  uint64_t earlier = map_get(uses, number);
  map_put(uses, number, earlier + 1);
  if (earlier) {
    interner_add_number(interner, earlier);
    number = number_next(interner);
  }
  interner->next.count = 0;
  return number;
}

void interner_free(Interner *interner) {
  VECTOR_FREE(&interner->next);
  VECTOR_FREE(&interner->all);
  map_free(&interner->numbers);
  arena_free(&interner->arena);
}
