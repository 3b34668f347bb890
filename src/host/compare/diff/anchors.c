// Sorts the definitions, and looks each line up among them.
#include "compare/diff/anchors.h"

#include "base/search.h"
#include "compare/diff/identity.h"

typedef struct {
  uint64_t file;  // a hash of its path
  uint32_t line, pair;
} Definition;

static int compare_definitions(const void *left_item, const void *right_item) {
  const Definition *left = left_item, *right = right_item;
  if (left->file != right->file) return left->file < right->file ? -1 : 1;
  if (left->line != right->line) return left->line < right->line ? -1 : 1;
  return (left->pair > right->pair) - (left->pair < right->pair);
}

static bool is_placed(const CostItem *function) { return function && function->file && function->line; }

uint32_t *anchors_find(const Comparison *comparison, Side side, const CostLines *lines) {
  const CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  VECTOR(Definition) definitions = {0};
  for (uint32_t i = 0; i < pairs->count; i++) {
    const CostItem *const *of = pairs->items[i].of;
    if (is_placed(of[SIDE_OLD]) && is_placed(of[SIDE_NEW]))
      VECTOR_PUSH(&definitions, (Definition){identity_key(0, of[side]->file), of[side]->line, i});
  }
  VECTOR_SORT(&definitions, compare_definitions);
  uint32_t *anchors = memory_zeroed(lines->count, sizeof *anchors);
  for (size_t i = 0; i < lines->count; i++) {
    Definition wanted = {identity_key(0, lines->items[i].file), lines->items[i].line, UINT32_MAX};
    size_t low = SEARCH(j, 0, definitions.count, compare_definitions(&definitions.items[j], &wanted) < 0);
    if (low && definitions.items[low - 1].file == wanted.file) anchors[i] = definitions.items[low - 1].pair + 1;
  }
  VECTOR_FREE(&definitions);
  return anchors;
}
