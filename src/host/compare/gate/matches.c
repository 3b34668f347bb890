// Finds what a limit covers, and refuses one that would pass for want of anything to judge.
#include "compare/gate/matches.h"

#include <string.h>
#include <sys/param.h>

#include "compare/diff/diff.h"
#include "query/benchmarks.h"

// A limit on the growth of every function leaves out poor fits, and the system's functions that cost little.
static const double LEAST_R2 = 0.9;
enum { LEAST_SYSTEM_SHARE = 100 };

static bool needs_old(const Limit *limit) { return limit->bound != BOUND_CEILING && limit->bound != BOUND_MODEL; }

// A run that was not divided has one region, which is all of it.
static bool has_things(const RunCosts *run, CostLevel level) {
  const CostItems *items = &run->items[level];
  return level == LEVEL_REGION && items->count == 1 ? strcmp(items->items->name, PROFILE_WHOLE_REGION) != 0
                                                    : items->count != 0;
}

static bool check_side(const Comparison *comparison, Side side, const Limit *limit, Error *err) {
  const RunCosts *run = comparison->runs[side];
  if (!run->items[LEVEL_RUN].count)
    return error_set(err, "%s=%s is relative, so it needs an old run: census check OLD NEW", limit_metric(limit),
                     limit->text);
  if (limit->level == LEVEL_BENCHMARK && run->profile && !profile_has_benchmarks(run->profile))
    return error_set(err, "the %s run has no benchmarks; record it with `census bench`", side_name(side));
  if (limit->level != LEVEL_BENCHMARK && run->has_only_laps)
    return error_set(err, "a baseline knows only one lap of what --benchmark chooses; use --benchmark-limit");
  if (limit->level == LEVEL_BENCHMARK && (run->profile || run->has_only_laps))
    return diff_require(comparison, side, limit->cost, err);
  if (limit->pattern ? !run->items[limit->level].count : !has_things(run, limit->level))
    return error_set(err, "the %s run %s %ss", side_name(side), run->profile ? "has no" : "is a baseline that lists no",
                     cost_level_name(limit->level));
  return diff_require(comparison, side, limit->cost, err);
}

static bool has_model(const CostItem *item) { return item && item->fit.model; }

static bool is_judged_for_growth(const MatchFinder *finder, const Limit *limit, const CostPair *pair) {
  const CostItem *new = pair->of[SIDE_NEW];
  if (!has_model(new) || (needs_old(limit) && !has_model(pair->of[SIDE_OLD]))) return false;
  if (limit->pattern || limit->level == LEVEL_RUN) return true;
  RunCosts *run = finder->comparison->runs[SIDE_NEW];
  uint64_t whole = cost_of(costs_find(run, own_instructions), costs_run(run));
  uint64_t cost = MAX(new->instructions, cost_of(costs_find(run, inclusive_instructions), new));
  return new->fit.r2 >= LEAST_R2 && (!new->is_system || cost >= whole / LEAST_SYSTEM_SHARE);
}

static bool refuse_growth(const MatchFinder *finder, const Limit *limit, Error *err) {
  const char *what = limit->level == LEVEL_RUN ? "the run" : limit->pattern ? limit->pattern : "any function";
  bool new_has_one = false;
  VECTOR_EACH(item, &finder->comparison->runs[SIDE_NEW]->items[limit->level]) new_has_one |= has_model(item);
  return error_set(err, "no model was fitted to %s%s; give %d runs or more with `record --param`%s", what,
                   needs_old(limit) && new_has_one ? " in both runs" : "", FIT_MIN_SIZES,
                   limit->level == LEVEL_RUN ? "" : ", or one with `record --args`");
}

// That something did not run keeps these limits, and is what they ask for.
static bool may_be_unrun(const MatchFinder *finder, const Limit *limit) {
  const Metric *metric = &costs_find(finder->comparison->runs[SIDE_NEW], limit->cost)->metric;
  return limit->bound == BOUND_CEILING && !limit->cost.is_inclusive &&
         (metric_is_same(metric, calls_metric) || (metric->is_instructions && !limit->amount.value));
}

static bool ran_anywhere(const CostItem *item) { return item && (item->has_run || item->is_inlined || item->failure); }

// A system library's function is judged by its calls alone where nothing else can be, since users cannot rebuild it.
bool limit_covers_copies(const Comparison *comparison, const Limit *limit, const CostPair *pair) {
  if (limit->level != LEVEL_FUNCTION || !limit->pattern) return false;
  if (!pair_item(pair)->is_system || !cost_item_ran(pair_item(pair))) return true;
  const Metric *metric = &costs_find(comparison->runs[SIDE_NEW], limit->cost)->metric;
  return metric->site != SITE_CALL && (!needs_old(limit) || comparison->runs[SIDE_OLD]->knows_inlined);
}

static bool check_inlined(const MatchFinder *finder, const Limit *limit, const CostPair *pair, Error *err) {
  const Comparison *comparison = finder->comparison;
  Cost cost = comparison_cost(comparison, limit->cost);
  const Metric *metric = &cost.of[SIDE_NEW]->metric;
  const Profile *profile = comparison->runs[SIDE_NEW]->profile;
  const char *name = pair_item(pair)->name;
  if (needs_old(limit) && !comparison->runs[SIDE_OLD]->knows_inlined)
    return error_set(err, "%s was inlined, and the baseline is too old to have the cost of that; write it again", name);
  if (needs_old(limit) && !comparison->runs[SIDE_OLD]->profile && !pair->of[SIDE_OLD] &&
      cost_item_is_foreign_inline(pair_item(pair)))
    return error_set(err, "%s is a library's and was only inlined, so no baseline has it; compare with a profile",
                     name);
  if (profile && profile_is_probed(profile))
    return error_set(err, "%s was inlined, where probes cannot see it; limit its callers", name);
  if ((metric->site == SITE_CALL && !limit->cost.is_inclusive) || metric->sum == DOES_NOT_ADD_UP)
    return error_set(err, "%s was inlined, where it has no %s of its own; limit its instructions", name, metric->name);
  for (Side side = 0; side < SIDE_COUNT; side++) {
    if (!cost.of[side] || !pair->of[side]) continue;
    if (metric->site == SITE_SHARED ||
        (cost.of[side]->is_estimate && cost.of[side]->is_estimate[pair->of[side]->index]))
      table_note(finder->notes,
                 "%s: the cost of %s is an estimate, since its inlined code has a share of another function's",
                 limit->origin, name);
  }
  return true;
}

// What is gone costs nothing, and would pass every limit.
static bool check_named(MatchFinder *finder, const Limit *limit, const LimitMatches *found, Error *err) {
  const char *level = cost_level_name(limit->level);
  bool exists = false, ran = false, ran_before = false;
  VECTOR_EACH(index, found) {
    const CostPair *pair = &finder->comparison->pairs[limit->level].items[*index];
    exists |= pair->of[SIDE_NEW] != NULL;
    ran |= ran_anywhere(pair->of[SIDE_NEW]);
    ran_before |= ran_anywhere(pair->of[SIDE_OLD]);
    if (pair_is_inlined(pair) && limit_covers_copies(finder->comparison, limit, pair) &&
        !check_inlined(finder, limit, pair, err))
      return false;
  }
  if (!found->count) return error_set(err, "'%s' matches only what the filters leave out", limit->pattern);
  if (ran || (limit->bound == BOUND_FALL && ran_before) || (exists && may_be_unrun(finder, limit))) return true;
  if (exists) return error_set(err, "'%s' matches no %s that ran in the new run", limit->pattern, level);
  return error_set(err, "'%s' matches a %s of the old run, but none of the new one%s", limit->pattern, level,
                   limit->level == LEVEL_FUNCTION ? "; it may have been renamed, or inlined without -g" : "");
}

// A name that is gone still matches those that hold it, and the limit would go on to guard the wrong function.
static void note_partial_match(const MatchFinder *finder, const Limit *limit, const bool *matches) {
  const CostPair *pairs = finder->comparison->pairs[LEVEL_FUNCTION].items;
  size_t first = 0;
  while (!matches[first]) first++;
  if (strcmp(pair_item(&pairs[first])->name, limit->pattern) != 0 && !strpbrk(limit->pattern, ".[]()*+?{}|^$\\"))
    table_note(finder->notes, "%s: no function is named '%s', so it stands for those that it matches, such as %s",
               limit->origin, limit->pattern, pair_item(&pairs[first])->name);
}

static bool *match(MatchFinder *finder, const Limit *limit, Error *err) {
  bool *matches =
      limit->level == LEVEL_FUNCTION ? name_index_match(&finder->names, finder->comparison, limit->pattern) : NULL;
  if (matches) return matches;
  matches = comparison_match(finder->comparison, limit->level, limit->pattern, err);
  if (matches && limit->level == LEVEL_FUNCTION) note_partial_match(finder, limit, matches);
  return matches;
}

// What became of the others is for suite.h to say.
static void keep_judged_benchmarks(const CostPairs *pairs, const Limit *limit, LimitMatches *found) {
  size_t kept = 0;
  VECTOR_EACH(index, found) {
    const CostPair *pair = &pairs->items[*index];
    if (cost_item_ran(pair->of[SIDE_NEW]) && (!needs_old(limit) || cost_item_ran(pair->of[SIDE_OLD])))
      found->items[kept++] = *index;
  }
  found->count = kept;
}

bool matches_find(MatchFinder *finder, const Limit *limit, LimitMatches *found, Error *err) {
  const Comparison *comparison = finder->comparison;
  if (!check_side(comparison, SIDE_NEW, limit, err) ||
      (needs_old(limit) && !check_side(comparison, SIDE_OLD, limit, err)))
    return false;
  bool *matches = limit->pattern ? match(finder, limit, err) : NULL;
  if (limit->pattern && !matches) return false;
  const CostPairs *pairs = &comparison->pairs[limit->level];
  for (uint32_t i = 0; i < pairs->count; i++)
    if ((!matches || matches[i]) && pairs->items[i].is_chosen) VECTOR_PUSH(found, i);
  free(matches);
  if (limit->pattern && !check_named(finder, limit, found, err)) return false;
  diff_note_sharing(comparison_cost(comparison, limit->cost),
                    limit->cost.is_inclusive && (limit->level == LEVEL_FUNCTION || limit->level == LEVEL_MODULE), false,
                    finder->notes);
  if (limit->level == LEVEL_BENCHMARK) keep_judged_benchmarks(pairs, limit, found);
  if (!limit_is_on_growth(limit)) return true;
  size_t kept = 0;
  VECTOR_EACH(index, found)
  if (is_judged_for_growth(finder, limit, &pairs->items[*index])) found->items[kept++] = *index;
  found->count = kept;
  return kept || refuse_growth(finder, limit, err);
}

void match_finder_free(MatchFinder *finder) { name_index_free(&finder->names); }
