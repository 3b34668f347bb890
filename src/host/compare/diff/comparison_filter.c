// Chooses pairs by pattern. A pattern is tried on both sides, so that it finds what was renamed or removed.
#include <string.h>
#include <sys/param.h>

#include "base/pattern.h"
#include "base/suggest.h"
#include "compare/diff/comparison.h"

static bool has_baseline(const Comparison *comparison) {
  for (Side side = 0; side < SIDE_COUNT; side++)
    if (!comparison->runs[side]->profile && costs_run(comparison->runs[side])) return true;
  return false;
}

// A whole name beats a whole place, which beats a part of a name, which beats a part of a place.
enum { PART_OF_PLACE = 1, PART_OF_NAME, WHOLE_PLACE, FOREIGN_NAME, WHOLE_NAME };

static unsigned strength(const Pattern *pattern, const Comparison *comparison, Side side, const CostItem *item,
                         CostLevel level) {
  const RunCosts *run = comparison->runs[side];
  if (!item || (item->is_only_inlined && !item->is_inlined)) return 0;
  const char *names[] = {item->name, item->full_name, item->symbol};
  unsigned name =
      pattern_is_among(pattern, item->aliases) ? PATTERN_LITERAL : pattern_match_any(pattern, names, COUNT_OF(names));
  unsigned by_name = name == PATTERN_LITERAL ? WHOLE_NAME : name ? PART_OF_NAME : 0;
  if (level != LEVEL_FUNCTION) return by_name;
  if (cost_item_is_foreign_inline(item) && name == PATTERN_LITERAL) return FOREIGN_NAME;
  if (cost_item_is_foreign_inline(item) && (item->is_system || has_baseline(comparison))) return 0;
  const char *places[] = {run->items[LEVEL_MODULE].items[item->module].name, item->file,
                          item->file ? basename(item->file) : NULL};
  unsigned place = pattern_match_any(pattern, places, COUNT_OF(places));
  return MAX(by_name, place == PATTERN_LITERAL ? WHOLE_PLACE : place ? PART_OF_PLACE : 0U);
}

static void explain_no_match(const CostPairs *pairs, CostLevel level, const char *text, Error *err) {
  Suggestions near = {.wanted = text};
  VECTOR_EACH(pair, pairs) suggest_offer(&near, pair_item(pair)->name);
  error_set(err, "'%s' matches no %s", text, cost_level_name(level));
  if (!suggest_append(&near, "", err) && level == LEVEL_FUNCTION)
    error_append(err, "; if it was inlined, build with -g");
}

// Sets `is_by_name` to whether it matched names, not places.
static bool *match_pattern(const Comparison *comparison, CostLevel level, const Pattern *pattern, bool *is_by_name,
                           Error *err) {
  const CostPairs *pairs = &comparison->pairs[level];
  uint8_t *strengths = memory_zeroed(pairs->count, 1), best = 0;
  for (size_t i = 0; i < pairs->count; i++) {
    for (Side side = 0; side < SIDE_COUNT; side++) {
      uint8_t found = (uint8_t)strength(pattern, comparison, side, pairs->items[i].of[side], level);
      strengths[i] = MAX(strengths[i], found);
    }
    best = MAX(best, strengths[i]);
  }
  *is_by_name = best != PART_OF_PLACE && best != WHOLE_PLACE;
  bool *matches = best ? memory_zeroed(pairs->count, sizeof *matches) : NULL;
  for (size_t i = 0; matches && i < pairs->count; i++) matches[i] = strengths[i] == best;
  if (!matches) explain_no_match(pairs, level, pattern_text(pattern), err);
  free(strengths);
  return matches;
}

bool *comparison_match(const Comparison *comparison, CostLevel level, const char *text, Error *err) {
  Pattern *pattern = pattern_compile(text, err);
  bool *matches = pattern ? match_pattern(comparison, level, pattern, &(bool){0}, err) : NULL;
  pattern_free(pattern);
  return matches;
}

// Gives a function its inlined code, in both runs.
static void set_apart(Comparison *comparison, const CostPair *pair) {
  for (Side side = 0; side < SIDE_COUNT; side++) {
    if (!pair->of[side] || !pair->of[side]->is_inlined) continue;
    CostItem *item = &comparison->runs[side]->items[LEVEL_FUNCTION].items[pair->of[side]->index];
    comparison->runs[side]->has_apart = item->is_apart = item->has_run = true;
  }
}

// All that was inlined in a module is in its functions already.
static bool names_module(const Comparison *comparison, const CostPair *function, const Pattern *pattern) {
  return pattern_match(
      pattern, pair_item(&comparison->pairs[LEVEL_MODULE].items[comparison_module_of(comparison, function)])->name);
}

static bool mark(Comparison *comparison, bool focuses, const char *text, Table *table, Error *err) {
  const char *option = focuses ? "--focus" : "--ignore";
  Pattern *pattern = pattern_compile(text, err);
  if (!pattern) return error_prefix(err, "%s", option);
  Error cause;
  bool is_by_name, is_blind = false, *matches = match_pattern(comparison, LEVEL_FUNCTION, pattern, &is_by_name, &cause);
  if (!matches) table_note(table, "%s %s", option, cause.text);
  CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  for (size_t i = 0; matches && i < pairs->count; i++) {
    *(focuses ? &pairs->items[i].is_focused : &pairs->items[i].is_ignored) |= matches[i];
    if (!matches[i] || !pair_is_inlined(&pairs->items[i])) continue;
    if (has_baseline(comparison))
      is_blind |= is_by_name;
    else if (is_by_name || !names_module(comparison, &pairs->items[i], pattern))
      set_apart(comparison, &pairs->items[i]);
  }
  free(matches);
  pattern_free(pattern);
  if (!is_blind) return true;
  error_set(&cause, "%s '%s' matches inlined code, which a baseline does not part from the functions that hold it",
            option, text);
  if (focuses) return error_set(err, "%s; compare with a profile, or name it in a --function-limit", cause.text);
  table_note(table, "%s, so it still counts", cause.text);
  return true;
}

static void subtract(RunCosts *run, const CostItem *function) {
  run->items[LEVEL_FUNCTION].items[function->index].is_left_out = true;
  VECTOR_EACH(column, &run->columns) cost_column_leave_out(*column, function);
}

bool comparison_filter(Comparison *comparison, const Filter *filter, Table *table, Error *err) {
  for (size_t i = 0; i < filter->focus_count; i++)
    if (!mark(comparison, true, filter->focus[i], table, err)) return false;
  for (size_t i = 0; i < filter->ignore_count; i++)
    if (!mark(comparison, false, filter->ignore[i], table, err)) return false;
  if (filter->inlined && has_baseline(comparison))
    return error_set(err, "--inlined needs two profiles, not a baseline");
  VECTOR_EACH(pair, &comparison->pairs[LEVEL_FUNCTION]) if (filter->inlined) set_apart(comparison, pair);
  for (Side side = 0; side < SIDE_COUNT; side++)
    if (comparison->runs[side]->has_apart) costs_recount_functions(comparison->runs[side]);
  comparison->has_focus = filter->focus_count;
  comparison->main_only = filter->main_only;
  VECTOR_EACH(pair, &comparison->pairs[LEVEL_FUNCTION]) {
    pair->is_chosen = (pair->is_focused || !filter->focus_count) && !pair->is_ignored &&
                      (pair_item(pair)->is_program || !filter->main_only);
    comparison->is_filtered |= !pair->is_chosen;
    for (Side side = 0; side < SIDE_COUNT; side++)
      if (!pair->is_chosen && pair->of[side]) subtract(comparison->runs[side], pair->of[side]);
  }
  return true;
}
