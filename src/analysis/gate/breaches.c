// Finds what each limit covers, and what among that breaks it.
#include "analysis/gate/breaches.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/compare/diff.h"
#include "analysis/compare/name_index.h"

// The start-up of the system's libraries depends on addresses and on the lengths of paths. So a limit on every function
// or module lets theirs change by less than this, unless a least change is given.
enum { SYSTEM_NOISE_INSTRUCTIONS = 1000 };

// A limit on the growth of every function leaves out poor fits, and the system's functions that cost little.
static const double LEAST_R2 = 0.9;
enum { LEAST_SYSTEM_SHARE = 100 };

typedef VECTOR(uint32_t) Covered;  // pairs

typedef struct {
  const Comparison *comparison;
  const Limits *limits;
  Covered *covered;  // for each limit
  Breaches *breaches;
  NameIndex *names;
  Table *notes;
} Judge;

static bool needs_old(const Limit *limit) { return limit->bound != BOUND_CEILING && limit->bound != BOUND_MODEL; }

static bool check_side(const Comparison *comparison, Side side, const Limit *limit, Error *err) {
  const RunCosts *run = comparison->runs[side];
  if (!run->items[LEVEL_RUN].count)
    return error_set(err, "%s=%s is relative, so it needs an old run: census check OLD NEW", limit_metric(limit),
                     limit->text);
  if (!run->items[limit->level].count)
    return error_set(err, "the %s run %s %ss", side_name(side), run->profile ? "has no" : "is a baseline that lists no",
                     cost_level_name(limit->level));
  return diff_require(comparison, side, limit->kind, err);
}

static bool has_model(const CostItem *item) { return item && item->fit.model; }

static bool is_judged_for_growth(const Judge *judge, const Limit *limit, const CostPair *pair) {
  const CostItem *new = pair->of[SIDE_NEW];
  if (!has_model(new) || (needs_old(limit) && !has_model(pair->of[SIDE_OLD]))) return false;
  if (limit->pattern || limit->level == LEVEL_RUN) return true;
  uint64_t whole = costs_run(judge->comparison->runs[SIDE_NEW])->values[COST_INSTRUCTIONS];
  uint64_t cost = MAX(new->values[COST_INSTRUCTIONS], new->values[COST_INCLUSIVE]);
  return new->fit.r2 >= LEAST_R2 && (!new->is_system || cost >= whole / LEAST_SYSTEM_SHARE);
}

static bool refuse_growth(const Judge *judge, const Limit *limit, Error *err) {
  const char *what = limit->level == LEVEL_RUN ? "the run" : limit->pattern ? limit->pattern : "any function";
  bool new_has_one = false;
  VECTOR_EACH(item, &judge->comparison->runs[SIDE_NEW]->items[limit->level]) new_has_one |= has_model(item);
  return error_set(err, "no model was fitted to %s%s; give %d runs or more with `record --param`%s", what,
                   needs_old(limit) && new_has_one ? " in both runs" : "", FIT_MIN_SIZES,
                   limit->level == LEVEL_RUN ? "" : ", or one with `record --args`");
}

// That something did not run keeps these limits, and is what they ask for.
static bool may_be_unrun(const Limit *limit) {
  return limit->bound == BOUND_CEILING &&
         (limit->kind == COST_CALLS || (limit->kind == COST_INSTRUCTIONS && !limit->amount.value));
}

// What is gone costs nothing, and would pass every limit.
static bool check_named(const Judge *judge, const Limit *limit, const Covered *covered, Error *err) {
  const char *level = cost_level_name(limit->level);
  bool exists = false, ran = false;
  VECTOR_EACH(index, covered) {
    const CostItem *item = judge->comparison->pairs[limit->level].items[*index].of[SIDE_NEW];
    exists |= item != NULL;
    ran |= cost_item_ran(item);
  }
  if (!covered->count) return error_set(err, "'%s' matches only what the filters leave out", limit->pattern);
  if (limit->bound == BOUND_FALL || ran || (exists && may_be_unrun(limit))) return true;
  if (exists) return error_set(err, "'%s' matches no %s that ran in the new run", limit->pattern, level);
  return error_set(err, "'%s' matches a %s of the old run, but none of the new one%s", limit->pattern, level,
                   limit->level == LEVEL_FUNCTION ? "; it may have been renamed or inlined" : "");
}

// A name that is gone still matches those that hold it, and the limit would go on to guard the wrong function.
static void note_partial_match(const Judge *judge, const Limit *limit, const bool *matches) {
  const CostPair *pairs = judge->comparison->pairs[LEVEL_FUNCTION].items;
  size_t first = 0;
  while (!matches[first]) first++;
  if (!strpbrk(limit->pattern, ".[]()*+?{}|^$\\"))
    table_note(judge->notes, "%s: no function is named '%s', so it stands for those that it matches, such as %s",
               limit->origin, limit->pattern, pair_item(&pairs[first])->name);
}

static bool *match(const Judge *judge, const Limit *limit, Error *err) {
  bool *matches =
      limit->level == LEVEL_FUNCTION ? name_index_match(judge->names, judge->comparison, limit->pattern) : NULL;
  if (matches) return matches;
  matches = comparison_match(judge->comparison, limit->level, limit->pattern, err);
  if (matches && limit->level == LEVEL_FUNCTION) note_partial_match(judge, limit, matches);
  return matches;
}

static bool find_covered(const Judge *judge, const Limit *limit, Covered *covered, Error *err) {
  const Comparison *comparison = judge->comparison;
  if (!check_side(comparison, SIDE_NEW, limit, err) ||
      (needs_old(limit) && !check_side(comparison, SIDE_OLD, limit, err)))
    return false;
  bool *matches = limit->pattern ? match(judge, limit, err) : NULL;
  if (limit->pattern && !matches) return false;
  const CostPairs *pairs = &comparison->pairs[limit->level];
  for (uint32_t i = 0; i < pairs->count; i++)
    if ((!matches || matches[i]) && pairs->items[i].is_chosen) VECTOR_PUSH(covered, i);
  free(matches);
  if (limit->pattern && !check_named(judge, limit, covered, err)) return false;
  if (!limit_is_on_growth(limit)) return true;
  size_t kept = 0;
  VECTOR_EACH(index, covered)
  if (is_judged_for_growth(judge, limit, &pairs->items[*index])) covered->items[kept++] = *index;
  covered->count = kept;
  return kept || refuse_growth(judge, limit, err);
}

static uint64_t least_change(const Judge *judge, const Limit *limit, const CostPair *pair) {
  CostKind own = cost_own_kind(limit->kind);
  const LeastChange *least = &judge->limits->least_changes[own];
  if (least->is_given) return amount_of(least->amount, costs_run(judge->comparison->runs[SIDE_OLD])->values[own]);
  bool is_noisy = own == COST_INSTRUCTIONS || own == COST_REP_ITERATIONS;
  return is_noisy && !limit->pattern && pair_item(pair)->is_system ? SYSTEM_NOISE_INSTRUCTIONS : 0;
}

static void judge_pair(const Judge *judge, const Limit *limit, const CostPair *pair) {
  Breach breach = {limit, pair, 0};
  if (limit_is_on_growth(limit)) {
    const Fit *allowed = limit->bound == BOUND_MODEL ? &limit->model : &pair->of[SIDE_OLD]->fit;
    if (fit_is_worse(&pair->of[SIDE_NEW]->fit, allowed)) VECTOR_PUSH(&judge->breaches->all, breach);
    return;
  }
  uint64_t old = pair_value(pair, SIDE_OLD, limit->kind), new = pair_value(pair, SIDE_NEW, limit->kind);
  uint64_t room = amount_of(limit->amount, old);
  breach.allowed = limit->bound == BOUND_CEILING ? room
                   : limit->bound == BOUND_RISE  ? old + room
                                                 : old - MIN(old, room);
  if (limit->bound == BOUND_FALL ? new >= breach.allowed : new <= breach.allowed) return;
  if (limit->bound != BOUND_CEILING && MAX(old, new) - MIN(old, new) < least_change(judge, limit, pair))
    judge->breaches->too_small++;
  else
    VECTOR_PUSH(&judge->breaches->all, breach);
}

static void judge_limit(const Judge *judge, const Limit *limit) {
  const CostPairs *pairs = &judge->comparison->pairs[limit->level];
  const Limit *first = judge->limits->all.items;
  bool *is_excepted = memory_zeroed(pairs->count, sizeof *is_excepted);
  VECTOR_EACH(other, &judge->limits->all) {
    if (!limit->pattern && other->pattern && limits_are_alike(limit, other))
      VECTOR_EACH(index, &judge->covered[other - first]) is_excepted[*index] = true;
  }
  VECTOR_EACH(index, &judge->covered[limit - first])
  if (!is_excepted[*index]) judge_pair(judge, limit, &pairs->items[*index]);
  free(is_excepted);
}

static uint64_t excess_of(const Breach *breach) {
  uint64_t new = pair_value(breach->pair, SIDE_NEW, breach->limit->kind);
  return MAX(new, breach->allowed) - MIN(new, breach->allowed);
}

static int compare_breaches(const void *left_item, const void *right_item) {
  const Breach *left = left_item, *right = right_item;
  if (left->limit->level != right->limit->level) return left->limit->level < right->limit->level ? -1 : 1;
  if (left->limit != right->limit) return left->limit < right->limit ? -1 : 1;
  if (excess_of(left) != excess_of(right)) return excess_of(left) > excess_of(right) ? -1 : 1;
  return (left->pair > right->pair) - (left->pair < right->pair);
}

bool breaches_find(const Comparison *comparison, const Limits *limits, Breaches *breaches, Table *notes, Error *err) {
  *breaches = (Breaches){0};
  NameIndex names = {0};
  Judge judge = {comparison, limits, memory_zeroed(limits->all.count, sizeof(Covered)), breaches, &names, notes};
  bool done = true;
  for (size_t i = 0; done && i < limits->all.count; i++)
    done = find_covered(&judge, &limits->all.items[i], &judge.covered[i], err) ||
           error_prefix(err, "%s", limits->all.items[i].origin);
  VECTOR_EACH(limit, &limits->all) if (done) judge_limit(&judge, limit);
  VECTOR_SORT(&breaches->all, compare_breaches);
  for (size_t i = 0; i < limits->all.count; i++) VECTOR_FREE(&judge.covered[i]);
  free(judge.covered);
  name_index_free(judge.names);
  return done;
}
