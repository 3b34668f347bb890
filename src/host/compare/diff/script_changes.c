// Finds the user's function whose cost, with that of the libraries below it, changed most.
#include "compare/diff/script_changes.h"

#include "base/text.h"
#include "profile/runtimes.h"

static bool can_tell(const RunCosts *run, const CostColumn *column) {
  return column && column->metric.sum == ADDS_UP && run->query && !run->query->selection.own_code &&
         profile_has_paths(run->profile) && profile_has_scripts(run->profile);
}

static void add_side(const Comparison *comparison, Side side, const Metric *metric, int64_t *changes) {
  const RunCosts *run = comparison->runs[side];
  uint64_t *costs = query_by_own_function(run->query, metric, (Grouping){.count = run->profile->functions.count});
  for (uint32_t i = 0; i < run->profile->functions.count; i++)
    if (query_ownership(run->query)->functions[i])
      changes[comparison_pair_of(comparison, side, i)] += side == SIDE_OLD ? -(int64_t)costs[i] : (int64_t)costs[i];
  free(costs);
}

void script_changes_note(const Comparison *comparison, Cost cost, Table *table) {
  if (comparison->is_filtered || !can_tell(comparison->runs[SIDE_OLD], cost.of[SIDE_OLD]) ||
      !can_tell(comparison->runs[SIDE_NEW], cost.of[SIDE_NEW]))
    return;
  const CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  int64_t *changes = memory_zeroed(pairs->count, sizeof *changes);
  for (Side side = 0; side < SIDE_COUNT; side++) add_side(comparison, side, &cost.of[side]->metric, changes);
  size_t most = 0;
  for (size_t i = 1; i < pairs->count; i++)
    if (llabs(changes[i]) > llabs(changes[most])) most = i;
  if (changes[most]) {
    const CostItem *item = pair_item(&pairs->items[most]);
    Text amount = {0};
    text_add_number(&amount, (uint64_t)llabs(changes[most]), true);
    table_note(table, "with the runtime's work for it, %s%s%s changed most, by %c%s; see `census diff --own-code`",
               item->name, item->file ? " in " : "", item->file ? basename(item->file) : "",
               changes[most] < 0 ? '-' : '+', text_string(&amount));
    VECTOR_FREE(&amount);
  }
  free(changes);
}
