// Finds the cause that moved most in the direction of the whole, and the line where it did. A baseline knows only the
// four parts.
#include "compare/diff/cycle_changes.h"

#include <math.h>

#include "compare/diff/line_changes.h"
#include "query/cycles/explain.h"
#include "query/cycles/metrics.h"

typedef struct {
  Cost cost;
  const char *name;
  double change;
} Cause;

static Cost cost_named(const Comparison *comparison, const char *name, Table *table) {
  return comparison_cost(comparison, cost_name_parse(name, &table->arena));
}

static int64_t change_of(const CostPair *pair, Cost cost) {
  return (int64_t)(pair_value(pair, SIDE_NEW, cost) - pair_value(pair, SIDE_OLD, cost));
}

static void offer(Cause *largest, const CostPair *pair, Cost cost, const char *name, double whole) {
  double change = (double)change_of(pair, cost);
  if (change / whole > largest->change / whole) *largest = (Cause){cost, name, change};
}

static Cause find_cause(const Comparison *comparison, double whole) {
  Cause largest = {0};
  for (const Metric *cause = cycle_causes; cause < cycle_causes + CYCLE_CAUSES; cause++) {
    Cost cost = {.name = {cause->name, false, {cause->name}}};
    for (Side side = 0; side < SIDE_COUNT; side++)
      cost.of[side] = costs_column_of(comparison->runs[side], cause, false, &(Error){0});
    offer(&largest, comparison->pairs[LEVEL_RUN].items, cost, cause->name, whole);
  }
  return largest;
}

static void add_share(Text *text, double share) {
  static const char *const words[] = {"a little",     "a tenth",     "two tenths", "three tenths",
                                      "four tenths",  "half",        "six tenths", "seven tenths",
                                      "eight tenths", "nine tenths", "nearly all"};
  text_add_format(text, ", %s from ", share > 0.995 ? "all" : words[lround(10 * share)]);
}

static void add_place(Text *text, const Comparison *comparison, const Cause *cause) {
  LineChanges changes = line_changes_find(comparison, cause->cost, false);
  const LineChange *largest = NULL;
  double most = 0;
  VECTOR_EACH(change, &changes) {
    double share = ((double)change->values[SIDE_NEW] - (double)change->values[SIDE_OLD]) / cause->change;
    if (share > most && !change->is_old_unknown) largest = change, most = share;
  }
  if (largest) {
    const CostLine *line = largest->of[largest->of[SIDE_NEW] != NULL];
    explanation_add_place(text, most > 0.5, line->file, line->line, pair_item(largest->function)->name);
  }
  VECTOR_FREE(&changes);
}

static void add_percent(Text *text, double change, double old) {
  double percent = 100 * change / old;
  text_add_format(text, "%+.*f%%", fabs(percent) >= 10 ? 0 : fabs(percent) >= 0.1 ? 1 : 2, percent);
}

void cycle_changes_explain(const Comparison *comparison, Table *table) {
  cycle_changes_explain_pair(comparison, comparison->pairs[LEVEL_RUN].items, table);
}

void cycle_changes_explain_pair(const Comparison *comparison, const CostPair *pair, Table *table) {
  if (!costs_run(comparison->runs[SIDE_OLD])) return;
  Cost cycles = cost_named(comparison, "cycles", table);
  if (!cost_is_in_both(cycles) || cycles.of[SIDE_NEW]->metric.described) return;
  double old = (double)pair_value(pair, SIDE_OLD, cycles);
  double whole = (double)change_of(pair, cycles);
  if (old == 0 || whole == 0) return;
  Text text = {0}, parts = {0};
  Cause cause = {0};
  for (CyclePart part = 0; part < CYCLE_PARTS; part++) {
    Cost cost = cost_named(comparison, cycle_part_metric(part)->name, table);
    if (!cost_is_in_both(cost)) continue;
    offer(&cause, pair, cost, cycle_part_name(part), whole);
    text_add_format(&parts, "%s %s ", parts.count ? "," : ";", cycle_part_name(part));
    add_percent(&parts, (double)change_of(pair, cost), old);
    Column column = {arena_format(&table->arena, "%s_change", cycle_part_name(part)), COLUMN_CHANGE,
                     .traits = COLUMN_DETAIL};
    VECTOR_PUSH(&table->figures, (Figure){column, {.change = change_of(pair, cost)}});
  }
  bool is_run = pair == comparison->pairs[LEVEL_RUN].items;
  if (is_run && comparison->runs[SIDE_OLD]->profile && comparison->runs[SIDE_NEW]->profile)
    cause = find_cause(comparison, whole);
  add_percent(&text, whole, old);
  text_add(&text, " cycles");
  if (cause.name) {
    add_share(&text, cause.change / whole);
    text_add(&text, cause.name);
    if (is_run) add_place(&text, comparison, &cause);
  }
  text_add(&text, text_string(&parts));
  VECTOR_FREE(&parts);
  explanation_add(table, &text);
}
