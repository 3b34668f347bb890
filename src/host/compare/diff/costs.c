// Sorts a profile into the items of a run.
#include "compare/diff/costs.h"

#include <sys/param.h>

#include "base/machine.h"
#include "base/pattern.h"
#include "base/text.h"
#include "compare/diff/identity.h"

const char *cost_level_name(CostLevel level) {
  static const char *const names[LEVEL_COUNT] = {"run", "module", "region", "benchmark", "function"};
  return names[level];
}

static void add_items(RunCosts *costs) {
  const Profile *profile = costs->profile;
  costs_add_item(costs, LEVEL_RUN, (CostItem){.name = COST_RUN_NAME, .full_name = COST_RUN_NAME});
  uint32_t *modules = identify_modules(costs);
  costs->query->source_functions = costs->item_of[LEVEL_FUNCTION] = identify_functions(costs, modules);
  costs->item_of[LEVEL_MODULE] = memory_zeroed(profile->functions.count, sizeof(uint32_t));
  for (size_t i = 0; i < profile->functions.count; i++)
    costs->item_of[LEVEL_MODULE][i] = costs->items[LEVEL_FUNCTION].items[costs->item_of[LEVEL_FUNCTION][i]].module;
  free(modules);
  for (CostLevel level = LEVEL_REGION; level_is_of_scopes(level); level++) {
    uint32_t *regions = level == LEVEL_REGION ? identify_regions(costs) : identify_benchmarks(costs);
    costs->item_of[level] = memory_zeroed(profile->scopes.count, sizeof(uint32_t));
    for (size_t i = 0; i < profile->scopes.count; i++)
      costs->item_of[level][i] = regions[profile->scopes.items[i].region];
    free(regions);
  }
}

// Probes cannot tell which copies ran.
static void find_what_was_inlined(RunCosts *costs, const CostColumn *instructions) {
  CostItem *functions = costs->items[LEVEL_FUNCTION].items;
  VECTOR_EACH(copy, &query_copies(costs->query)->all) {
    INLINED_CALLS_OUTWARDS(call, costs->profile, copy->call) {
      CostItem *item = &functions[costs_item_of_call(costs, call)];
      item->is_inlined = !instructions || instructions->with_copies.items[item->index] > item->instructions;
    }
  }
}

static void find_what_ran(RunCosts *costs) {
  const CostColumn *instructions = costs_find(costs, own_instructions);
  const CostColumn *sign = instructions ? instructions : costs_column_of(costs, calls_metric, false, &(Error){0});
  for (CostLevel level = 0; level < LEVEL_COUNT; level++) {
    VECTOR_EACH(item, &costs->items[level]) {
      item->instructions = cost_of(instructions, item);
      item->has_run = cost_of(sign, item) || item->laps;
      item->has_lines = true;
    }
  }
  if (costs->knows_inlined) find_what_was_inlined(costs, instructions);
}

CostName costs_usual_name(RunCosts *costs) {
  return costs->query ? cost_name_parse(costs->query->metrics.items->name, &costs->arena) : own_instructions;
}

// A baseline cannot be narrowed later, so these count among the options that must be equal.
static void add_scope_option(RunCosts *costs, const char *name, const char *value) {
  if (value) VECTOR_PUSH(&costs->options, arena_format(&costs->arena, "--%s=%s", name, value));
}

Filter costs_scope_filter(const Filter *filter) {
  Filter scopes = *filter;
  scopes.metrics = NULL;
  scopes.focus_count = scopes.ignore_count = scopes.main_only = 0;
  return scopes;
}

bool *costs_scopes_of(const RunCosts *costs, const CostItem *part) {
  bool *scopes = memory_zeroed(costs->profile->scopes.count, sizeof *scopes);
  for (size_t i = 0; i < costs->profile->scopes.count; i++)
    scopes[i] = costs->scopes[i] && costs->item_of[part->level][i] == part->index;
  return scopes;
}

bool costs_make(const Profile *profile, const Filter *filter, RunCosts *costs, Error *err) {
  *costs = (RunCosts){.profile = profile, .cpu_level = profile->run.cpu_level, .knows_inlined = filter->with_inlined};
  Filter scopes = costs_scope_filter(filter);
  VECTOR_EACH(word, &profile->command) VECTOR_PUSH(&costs->command, *word);
  VECTOR_EACH(word, &profile->options) if (!word_is_weight(*word)) VECTOR_PUSH(&costs->options, *word);
  add_scope_option(costs, "rank", scopes.rank);
  add_scope_option(costs, "process", scopes.process);
  add_scope_option(costs, "thread", scopes.thread);
  add_scope_option(costs, "region", scopes.region);
  add_scope_option(costs, "benchmark", scopes.benchmark);
  costs->query = arena_allocate(&costs->arena, sizeof(Query));
  Table *notes = arena_allocate(&costs->arena, sizeof(Table));
  if (!query_open(profile, &scopes, QUERY_OF_RUN, notes, costs->query, err)) return false;
  if (profile->plan.cycles) costs->cycle_model = machine_model_id();
  Words weights = {0};
  weights_spell(&costs->query->cycle_weights, &weights, &costs->arena);
  VECTOR_EACH(word, &weights) VECTOR_PUSH(&costs->options, *word);
  VECTOR_FREE(&weights);
  costs->scopes = costs->query->selection.scopes;
  VECTOR_EACH(note, &notes->notes) VECTOR_PUSH(&costs->notes, *note);
  add_items(costs);
  find_what_ran(costs);
  return query_is_sound(costs->query, err);
}

bool costs_keep_benchmarks(RunCosts *costs, const char *text, Error *err) {
  CostItems *all = &costs->items[LEVEL_BENCHMARK];
  VECTOR_EACH(option, &costs->options) if (starts_with(*option, "--benchmark=")) return true;
  if (!all->count) return true;
  Pattern *pattern = pattern_compile(text, err);
  if (!pattern) return error_prefix(err, "--benchmark");
  PatternMatch best = PATTERN_EXPRESSION;
  VECTOR_EACH(item, all) best = MAX(best, pattern_match(pattern, item->name));
  size_t count = all->count;
  all->count = 0;
  for (size_t i = 0; i < count; i++)
    if (pattern_match(pattern, all->items[i].name) == best) all->items[all->count++] = all->items[i];
  pattern_free(pattern);
  VECTOR_EACH(each, &costs->columns) {
    CostColumn *column = *each;
    CostValues kept = {0};
    uint64_t total = 0;
    VECTOR_EACH(item, all) {
      VECTOR_PUSH(&kept, column->is_inclusive ? 0 : cost_of(column, item));
      total += kept.items[kept.count - 1];
    }
    VECTOR_FREE(&column->values[LEVEL_BENCHMARK]);
    column->values[LEVEL_BENCHMARK] = kept;
    column->values[LEVEL_RUN].count = column->lines.count = 0;
    VECTOR_PUSH(&column->values[LEVEL_RUN], total);
  }
  VECTOR_EACH(item, all) item->index = (uint32_t)(item - all->items);
  costs->items[LEVEL_MODULE].count = costs->items[LEVEL_FUNCTION].count = 0;
  costs->has_only_laps = true;
  add_scope_option(costs, "benchmark", text);
  return true;
}

void costs_free(RunCosts *costs) {
  for (size_t level = 0; level < LEVEL_COUNT; level++) {
    VECTOR_EACH(column, &costs->columns) VECTOR_FREE(&(*column)->values[level]);
    VECTOR_EACH(column, &costs->columns) free((*column)->is_shortened[level]);
    VECTOR_FREE(&costs->items[level]);
    free(costs->item_of[level]);
  }
  VECTOR_EACH(column, &costs->columns) {
    VECTOR_FREE(&(*column)->lines);
    VECTOR_FREE(&(*column)->with_copies);
    free((*column)->is_estimate);
  }
  VECTOR_FREE(&costs->columns);
  VECTOR_FREE(&costs->command);
  VECTOR_FREE(&costs->options);
  VECTOR_FREE(&costs->notes);
  if (costs->query) {
    table_free(costs->query->notes);
    query_free(costs->query);
  }
  arena_free(&costs->arena);
  *costs = (RunCosts){0};
}
