// Counts that work as the instructions that would take as long, by low estimates.
#include "compare/gate/hidden_work.h"

#include <sys/param.h>

#include "base/text.h"

enum { SYSCALL_INSTRUCTIONS = 300, REPETITIONS_PER_INSTRUCTION = 16, LEAST_INSTRUCTIONS = 100000, LEAST_PERCENT = 5 };

typedef struct {
  const Comparison *comparison;
  Cost instructions, syscalls, repetitions;
} Work;

static double rise_of(const CostPair *pair, Cost cost) {
  return (double)pair_value(pair, SIDE_NEW, cost) - (double)pair_value(pair, SIDE_OLD, cost);
}

static bool refuse(const Work *work, const Limit *limit, const CostPair *pair, Error *err) {
  bool is_of_calls = rise_of(pair, work->syscalls) * SYSCALL_INSTRUCTIONS >
                     rise_of(pair, work->repetitions) / REPETITIONS_PER_INSTRUCTION;
  Text text = {0};
  for (Side side = 0; side < SIDE_COUNT; side++) {
    text_add(&text, side == SIDE_OLD ? "from " : " to ");
    text_add_number(&text, pair_value(pair, side, is_of_calls ? work->syscalls : work->repetitions), true);
  }
  error_set(err,
            "instructions cannot judge this change: %s rose %s, which outweighs the limit of %s (%s). Record with "
            "--cycles and limit cycles, or add a limit on %s",
            is_of_calls ? "system calls" : "the repetitions of REP instructions", text_string(&text), limit->text,
            limit->origin, is_of_calls ? "syscalls" : "rep_iterations");
  VECTOR_FREE(&text);
  return false;
}

// The rise must be twice what is allowed, and large in itself.
static bool judge(const Work *work, const Limit *limit, const CostPair *pair, Error *err) {
  double hidden = rise_of(pair, work->syscalls) * SYSCALL_INSTRUCTIONS +
                  rise_of(pair, work->repetitions) / REPETITIONS_PER_INSTRUCTION;
  uint64_t old = pair_value(pair, SIDE_OLD, work->instructions), room = amount_of(limit->amount, old);
  if (limit->bound == BOUND_CEILING) room -= MIN(room, old);
  uint64_t least = MAX(LEAST_INSTRUCTIONS, old / 100 * LEAST_PERCENT);
  return hidden <= (double)least || hidden + rise_of(pair, work->instructions) <= 2 * (double)room ||
         refuse(work, limit, pair, err);
}

// A system call is made in a library's function, so only the run and its parts are judged. A percentage on every
// function or module is one on the run too.
static bool judge_limit(const Work *work, const Limit *limit, Error *err) {
  const CostPairs *pairs = work->comparison->pairs;
  if (limit->bound == BOUND_FALL) return true;
  if (limit->level == LEVEL_RUN || (!level_is_of_scopes(limit->level) && !limit->pattern && limit->amount.is_percent))
    return judge(work, limit, pairs[LEVEL_RUN].items, err);
  if (!level_is_of_scopes(limit->level)) return true;
  bool *matches = limit->pattern ? comparison_match(work->comparison, limit->level, limit->pattern, &(Error){0}) : NULL;
  bool is_small = true;
  for (size_t i = 0; is_small && i < pairs[limit->level].count; i++) {
    const CostPair *region = &pairs[limit->level].items[i];
    if (cost_item_ran(region->of[SIDE_OLD]) && (!limit->pattern || (matches && matches[i])))
      is_small = judge(work, limit, region, err);
  }
  free(matches);
  return is_small;
}

static Cost cost_named(const Comparison *comparison, const char *name) {
  return comparison_cost(comparison, (CostName){name, false, {name}});
}

bool hidden_work_is_small(const Comparison *comparison, const Limits *limits, Error *err) {
  if (!costs_run(comparison->runs[SIDE_OLD])) return true;
  VECTOR_EACH(limit, &limits->all)
  if (limit_is_on_growth(limit) || metric_known(limit->cost.metric) != instructions_metric) return true;
  Work work = {comparison, comparison_cost(comparison, own_instructions), cost_named(comparison, "syscalls"),
               cost_named(comparison, "rep_iterations")};
  for (Side side = 0; side < SIDE_COUNT; side++)
    if (!work.instructions.of[side] || !work.syscalls.of[side] || !work.repetitions.of[side]) return true;
  VECTOR_EACH(limit, &limits->all) if (!judge_limit(&work, limit, err)) return false;
  return true;
}
