// Sorts indexes by their costs.
#include "query/ranking.h"

#include <stdlib.h>

#include "base/memory.h"

static int by_falling_cost(const void *left_item, const void *right_item, void *context) {
  const uint64_t *costs = context;
  uint32_t left = *(const uint32_t *)left_item, right = *(const uint32_t *)right_item;
  if (costs[left] != costs[right]) return costs[left] > costs[right] ? -1 : 1;
  return (left > right) - (left < right);
}

// Costs are put in classes by their length and their first bits, so that only the highest classes need sorting.
enum { CLASS_BITS = 6, CLASSES = 64 << CLASS_BITS };

static size_t class_of(uint64_t cost) {
  int zeros = __builtin_clzll(cost);
  return (size_t)(63 - zeros) << CLASS_BITS | (cost << zeros << 1) >> (64 - CLASS_BITS);
}

uint32_t *rank_top_costs(const uint64_t *costs, size_t count, size_t top, size_t *ranked) {
  size_t lowest = 0, kept = 0;
  if (top < count) {
    uint32_t sizes[CLASSES] = {0};
    for (size_t i = 0; i < count; i++)
      if (costs[i]) sizes[class_of(costs[i])]++;
    lowest = CLASSES;
    for (size_t above = 0; lowest && above < top;) above += sizes[--lowest];
  }
  uint32_t *order = memory_resize(NULL, count, sizeof *order);
  *ranked = 0;
  for (uint32_t i = 0; i < count; i++) {
    *ranked += costs[i] != 0;
    if (costs[i] && class_of(costs[i]) >= lowest) order[kept++] = i;
  }
  qsort_r(order, kept, sizeof *order, by_falling_cost, (void *)costs);
  return order;
}

uint32_t *rank_costs(const uint64_t *costs, size_t count, size_t *ranked) {
  return rank_top_costs(costs, count, count, ranked);
}
