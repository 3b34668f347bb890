// Chains the pairs that have one name.
#include "compare/diff/name_index.h"

#include <string.h>

static void add_name(NameIndex *index, uint32_t pair, const char *name, size_t length) {
  uint64_t key = hash_bytes(name, length);
  VECTOR_PUSH(&index->links, (struct NameLink){pair, (uint32_t)map_get(&index->last, key)});
  map_put(&index->last, key, index->links.count);
}

static void add_item(NameIndex *index, uint32_t pair, const CostItem *item) {
  if (item->is_only_inlined && (!item->is_inlined || cost_item_is_foreign_inline(item))) return;
  const char *names[] = {item->name, item->full_name, item->symbol};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (names[i]) add_name(index, pair, names[i], strlen(names[i]));
  for (const char *alias = item->aliases; alias && *alias; alias += strspn(alias, " ")) {
    size_t length = strcspn(alias, " ");
    add_name(index, pair, alias, length);
    alias += length;
  }
}

bool *name_index_match(NameIndex *index, const Comparison *comparison, const char *text) {
  const CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  bool is_filled = index->links.count;
  for (uint32_t i = 0; !is_filled && i < pairs->count; i++)
    for (Side side = 0; side < SIDE_COUNT; side++)
      if (pairs->items[i].of[side]) add_item(index, i, pairs->items[i].of[side]);
  uint64_t link = map_get(&index->last, hash_string(text));
  bool *matches = link ? memory_zeroed(pairs->count, sizeof *matches) : NULL;
  for (; link && link <= index->links.count; link = index->links.items[link - 1].before)
    matches[index->links.items[link - 1].pair] = true;
  return matches;
}

void name_index_free(NameIndex *index) {
  map_free(&index->last);
  VECTOR_FREE(&index->links);
}
