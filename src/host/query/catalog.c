// Keys are kept whole, so two that have one hash are still told apart.
#include "query/catalog.h"

void catalog_add_bytes(Catalog *catalog, const void *bytes, size_t size) {
  pack_number(&catalog->next, size);
  pack_bytes(&catalog->next, bytes, size);
}

void catalog_add_text(Catalog *catalog, const char *text) {
  catalog_add_bytes(catalog, text, text ? strlen(text) + 1 : 0);
}

static uint32_t number_next(Catalog *catalog) {
  VECTOR_RESERVE(&catalog->next, 1);
  const uint8_t *bytes = catalog->next.items;
  size_t size = catalog->next.count;
  uint64_t hash = hash_bytes(bytes, size);
  for (uint64_t id; (id = map_get(&catalog->numbers, hash)); hash++) {
    const Packed *known = &catalog->all.items[id - 1];
    if (known->size == size && memcmp(known->bytes, bytes, size) == 0) return (uint32_t)id - 1;
  }
  VECTOR_PUSH(&catalog->all, (Packed){arena_copy(&catalog->arena, bytes, size), size});
  map_put(&catalog->numbers, hash, catalog->all.count);
  return (uint32_t)catalog->all.count - 1;
}

uint32_t catalog_end(Catalog *catalog) {
  uint32_t number = number_next(catalog);
  catalog->next.count = 0;
  return number;
}

uint32_t catalog_end_distinct(Catalog *catalog, Map *uses) {
  uint32_t number = number_next(catalog);
  uint64_t earlier = map_get(uses, number);
  map_put(uses, number, earlier + 1);
  if (earlier) {
    catalog_add_number(catalog, earlier);
    number = number_next(catalog);
  }
  catalog->next.count = 0;
  return number;
}

void catalog_free(Catalog *catalog) {
  VECTOR_FREE(&catalog->next);
  VECTOR_FREE(&catalog->all);
  map_free(&catalog->numbers);
  arena_free(&catalog->arena);
}
