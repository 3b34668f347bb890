// Finds what breaks each limit, among what it covers.
#include "compare/gate/breaches.h"

#include <sys/param.h>

#include "base/text.h"
#include "compare/diff/diff.h"
#include "compare/gate/matches.h"

// The start-up of the system's libraries depends on addresses and on the lengths of paths. So a limit on every function
// or module lets theirs change by less than this, unless a least change is given.
enum { SYSTEM_NOISE = 1000 };
enum { LEAST_SLACK = 10 };  // a lower ceiling is tight enough

typedef struct {
  const Comparison *comparison;
  const Limits *limits;
  LimitMatches *matches;  // for each limit
  Breaches *breaches;
  Table *notes;
} Judge;

static uint64_t least_change(const Judge *judge, const Breach *breach) {
  const Metric *metric = &breach->cost.of[SIDE_NEW]->metric;
  const LeastChange *least = NULL;
  VECTOR_EACH(each, &judge->limits->least_changes)
  if (each->metric ? metric_has_name(metric, each->metric) : !least || !least->metric) least = each;
  if (least)
    return amount_of(least->amount, pair_value(judge->comparison->pairs[LEVEL_RUN].items, SIDE_OLD, breach->cost));
  return metric->is_noisy && !breach->limit->pattern && pair_item(breach->pair)->is_system ? SYSTEM_NOISE : 0;
}

static void judge_pair(const Judge *judge, const Limit *limit, Cost cost, const CostPair *pair) {
  Breach breach = {limit, pair, cost, 0};
  if (limit_is_on_growth(limit)) {
    const Fit *allowed = limit->bound == BOUND_MODEL ? &limit->model : &pair->of[SIDE_OLD]->fit;
    if (fit_is_worse(&pair->of[SIDE_NEW]->fit, allowed)) VECTOR_PUSH(&judge->breaches->all, breach);
    return;
  }
  uint64_t old = pair_value(pair, SIDE_OLD, cost), new = pair_value(pair, SIDE_NEW, cost);
  uint64_t room = amount_of(limit->amount, old);
  breach.allowed = limit->bound == BOUND_CEILING ? room
                   : limit->bound == BOUND_RISE  ? old + room
                                                 : old - MIN(old, room);
  if (limit->bound == BOUND_FALL ? new >= breach.allowed : new <= breach.allowed) return;
  if (limit->bound != BOUND_CEILING && MAX(old, new) - MIN(old, new) < least_change(judge, &breach))
    judge->breaches->too_small++;
  else
    VECTOR_PUSH(&judge->breaches->all, breach);
}

static bool check_whole(const Limit *limit, Cost cost, const CostPair *pair, Error *err) {
  bool needs_old = limit->bound == BOUND_RISE || limit->bound == BOUND_FALL;
  if (!cost_is_shortened(cost.of[SIDE_NEW], pair->of[SIDE_NEW]) &&
      !(needs_old && cost_is_shortened(cost.of[SIDE_OLD], pair->of[SIDE_OLD])))
    return true;
  return error_set(err,
                   "%s: %s of %s is not known exactly, because some call paths through it were shortened; raise "
                   "CENSUS_MAX_PATHS, or record less",
                   limit->origin, limit_metric(limit), pair_item(pair)->name);
}

// A ceiling that is over twice the largest value under it would let a large regression pass.
static void note_slack(const Limit *limit, uint64_t largest, Table *notes) {
  uint64_t ceiling = amount_of(limit->amount, 0);
  if (limit->bound != BOUND_CEILING || ceiling < LEAST_SLACK || largest >= (ceiling + 1) / 2) return;
  Text value = {0};
  text_add_number(&value, largest, true);
  table_note(notes, "%s: the ceiling %s=%s is slack: the %s is %s, so it could more than double and pass",
             limit->origin, limit_metric(limit), limit->text,
             limit->level == LEVEL_RUN ? "run's figure" : "largest figure under it", text_string(&value));
  VECTOR_FREE(&value);
}

static bool judge_limit(const Judge *judge, const Limit *limit, Error *err) {
  const CostPairs *pairs = &judge->comparison->pairs[limit->level];
  Cost cost = comparison_cost(judge->comparison, limit->cost);
  const Limit *first = judge->limits->all.items;
  bool *is_excepted = memory_zeroed(pairs->count, sizeof *is_excepted);
  VECTOR_EACH(other, &judge->limits->all) {
    if (!limit->pattern && other->pattern && limits_are_alike(limit, other))
      VECTOR_EACH(index, &judge->matches[other - first]) is_excepted[*index] = true;
  }
  bool done = true;
  size_t judged = 0;
  uint64_t largest = 0;
  VECTOR_EACH(index, &judge->matches[limit - first]) {
    if (!done || is_excepted[*index]) continue;
    done = check_whole(limit, cost, &pairs->items[*index], err);
    cost.with_copies = limit_covers_copies(judge->comparison, limit, &pairs->items[*index]);
    judge_pair(judge, limit, cost, &pairs->items[*index]);
    largest = MAX(largest, pair_value(&pairs->items[*index], SIDE_NEW, cost));
    judged++;
  }
  if (judged) note_slack(limit, largest, judge->notes);
  free(is_excepted);
  return done;
}

static uint64_t excess_of(const Breach *breach) {
  uint64_t new = pair_value(breach->pair, SIDE_NEW, breach->cost);
  return MAX(new, breach->allowed) - MIN(new, breach->allowed);
}

static int compare_breaches(const void *left_item, const void *right_item) {
  const Breach *left = left_item, *right = right_item;
  if (left->limit->level != right->limit->level) return left->limit->level < right->limit->level ? -1 : 1;
  if (left->limit != right->limit) return left->limit < right->limit ? -1 : 1;
  if (excess_of(left) != excess_of(right)) return excess_of(left) > excess_of(right) ? -1 : 1;
  return (left->pair > right->pair) - (left->pair < right->pair);
}

// A misspelt name would be passed over in silence.
static bool check_least_changes(const Comparison *comparison, const Limits *limits, Error *err) {
  VECTOR_EACH(least, &limits->least_changes) {
    if (!least->metric || metric_known(least->metric)) continue;
    if (!diff_require(comparison, SIDE_NEW, (CostName){least->metric, false, {least->metric}}, err))
      return error_prefix(err, "--min-change");
  }
  return true;
}

bool breaches_find(const Comparison *comparison, const Limits *limits, Breaches *breaches, Table *notes, Error *err) {
  *breaches = (Breaches){0};
  MatchFinder finder = {.comparison = comparison, .notes = notes};
  Judge judge = {comparison, limits, memory_zeroed(limits->all.count, sizeof(LimitMatches)), breaches, notes};
  bool done = check_least_changes(comparison, limits, err);
  for (size_t i = 0; done && i < limits->all.count; i++)
    done = matches_find(&finder, &limits->all.items[i], &judge.matches[i], err) ||
           error_prefix(err, "%s", limits->all.items[i].origin);
  VECTOR_EACH(limit, &limits->all) done = done && judge_limit(&judge, limit, err);
  VECTOR_SORT(&breaches->all, compare_breaches);
  for (size_t i = 0; i < limits->all.count; i++) VECTOR_FREE(&judge.matches[i]);
  free(judge.matches);
  match_finder_free(&finder);
  return done;
}
