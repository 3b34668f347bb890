// Sorts indexes by their costs.
#include "html/rank.h"

#include <stdlib.h>

#include "base/memory.h"

static int by_falling_cost(const void *left_item, const void *right_item, void *context) {
  const uint64_t *costs = context;
  uint32_t left = *(const uint32_t *)left_item, right = *(const uint32_t *)right_item;
  if (costs[left] != costs[right]) return costs[left] > costs[right] ? -1 : 1;
  return (left > right) - (left < right);
}

uint32_t *rank_costs(const uint64_t *costs, size_t count, size_t *ranked) {
  uint32_t *order = memory_resize(NULL, count, sizeof *order);
  *ranked = 0;
  for (uint32_t i = 0; i < count; i++)
    if (costs[i]) order[(*ranked)++] = i;
  qsort_r(order, *ranked, sizeof *order, by_falling_cost, (void *)costs);
  return order;
}
