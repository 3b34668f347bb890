// Adds a profile's counts up by item.
#include "compare/diff/costs.h"
#include "query/probed.h"

#include <string.h>

#include "base/suggest.h"
#include "compare/diff/cost_paths.h"
#include "compare/diff/identity.h"
#include "profile/counts.h"
#include "profile/gaps.h"

static const char WITH_PATHS[] = "record without --flat", WITH_HEAP[] = "record with --heap";
static const char WITH_COUNTS[] = "record without --probe";

static const struct {
  const char *name, *remedy;
} kinds[COST_KINDS] = {
    [COST_INSTRUCTIONS] = {"instructions", WITH_COUNTS},
    [COST_INCLUSIVE] = {"inclusive", WITH_PATHS},
    [COST_CALLS] = {"calls", WITH_PATHS},
    [COST_INCLUSIVE_CALLS] = {"inclusive_calls", WITH_PATHS},
    [COST_ALLOCATIONS] = {"allocations", WITH_HEAP},
    [COST_INCLUSIVE_ALLOCATIONS] = {"inclusive_allocations", WITH_HEAP},
    [COST_ALLOCATED_BYTES] = {"bytes", WITH_HEAP},
    [COST_INCLUSIVE_ALLOCATED_BYTES] = {"inclusive_bytes", WITH_HEAP},
    [COST_PEAK_BYTES] = {"peak_bytes", WITH_HEAP},
    [COST_INCLUSIVE_PEAK_BYTES] = {"inclusive_peak_bytes", WITH_HEAP},
    [COST_REP_ITERATIONS] = {"rep_iterations", WITH_COUNTS},
};

const char *cost_name(unsigned kind) { return kind < COST_KINDS ? kinds[kind].name : NULL; }

bool cost_parse(const char *name, CostKind *kind, Error *err) {
  Error word;
  error_set(&word, "%s", name);
  for (char *dash = word.text; (dash = strchr(dash, '-'));) *dash = '_';
  if (strcasecmp(word.text, "inclusive_instructions") == 0) error_set(&word, "%s", cost_name(COST_INCLUSIVE));
  for (*kind = 0; *kind < COST_KINDS; ++*kind)
    if (strcasecmp(word.text, cost_name(*kind)) == 0) return true;
  Suggestions near = {.wanted = word.text};
  for (size_t i = 0; i < COST_KINDS; i++) suggest_offer(&near, cost_name(i));
  error_set(err, "there is no metric '%s'", name);
  if (suggest_append(&near, "", err)) return false;
  for (size_t i = 0; i < COST_KINDS; i++) error_append(err, "%s %s", i ? "," : "; choose", cost_name(i));
  return false;
}

const char *costs_remedy(const RunCosts *costs, CostKind kind) {
  const char *gap = costs->profile && cost_is_of_heap(kind)
                        ? profile_find_gap(costs->profile, ASPECT_ALLOCATIONS, costs->scopes)
                        : NULL;
  return gap ? gap : kinds[kind].remedy;
}

const char *cost_level_name(CostLevel level) {
  static const char *const names[LEVEL_COUNT] = {"run", "module", "region", "function"};
  return names[level];
}

void costs_charge(RunCosts *costs, uint32_t function, CostKind kind, uint64_t value) {
  costs_run(costs)->values[kind] += value;
  if (function == PROFILE_NONE) return;
  CostItem *item = &costs->items[LEVEL_FUNCTION].items[function];
  item->values[kind] += value;
  costs->items[LEVEL_MODULE].items[item->module].values[kind] += value;
}

static void add_flat_costs(RunCosts *costs, const Selection *selection) {
  const Profile *profile = costs->profile;
  uint64_t *counts = selection_function_instructions(profile, selection);
  for (uint32_t i = 0; i < profile->functions.count; i++)
    costs_charge(costs, costs->function_of[i], COST_INSTRUCTIONS, counts[i]);
  free(counts);
  VECTOR_EACH(scope, &profile->scopes) {
    if (!costs->scopes[scope - profile->scopes.items]) continue;
    uint64_t *region = costs->items[LEVEL_REGION].items[costs->region_of[scope->region]].values;
    region[COST_INSTRUCTIONS] += scope->instructions;
    for (CountReader reader = counts_read(scope->tallies); counts_next(&reader);) {
      const ProfileTally *tally = &profile->tallies.items[reader.count.index];
      if (tally->kind != TALLY_REP_ITERATIONS) continue;
      region[COST_REP_ITERATIONS] += reader.count.count;
      uint32_t function = tally->block == PROFILE_NONE
                              ? PROFILE_NONE
                              : costs->function_of[profile->blocks.items[tally->block].function];
      costs_charge(costs, function, COST_REP_ITERATIONS, reader.count.count);
    }
  }
  costs->measured |= 1 << COST_INSTRUCTIONS | 1 << COST_REP_ITERATIONS;
}

static bool add_costs(RunCosts *costs, const Selection *selection, Error *err) {
  uint32_t *module_of = identify_modules(costs);
  costs->region_of = identify_regions(costs);
  costs->function_of = identify_functions(costs, module_of);
  add_flat_costs(costs, selection);
  bool done = !profile_has_paths(costs->profile) ||
              (paths_open(costs->profile, costs->scopes, &costs->paths, err) && cost_paths_add(costs, err));
  free(module_of);
  return done;
}

// A baseline cannot be narrowed later, so these count among the options that must be equal.
static void add_scope_option(RunCosts *costs, const char *name, const char *value) {
  if (!value) return;
  char *word = memory_format("--%s=%s", name, value);
  VECTOR_PUSH(&costs->options, arena_string(&costs->arena, word));
  free(word);
}

Filter costs_scope_filter(const Filter *filter) {
  Filter scopes = filter ? *filter : (Filter){0};
  scopes.focus_count = scopes.ignore_count = scopes.main_only = 0;
  return scopes;
}

bool costs_make(const Profile *profile, const Filter *filter, RunCosts *costs, Error *err) {
  *costs = (RunCosts){.profile = profile, .cpu_level = profile->run.cpu_level};
  if (!probed_check_counts(profile, false, err)) return false;
  Filter scopes = costs_scope_filter(filter);
  VECTOR_EACH(word, &profile->command) VECTOR_PUSH(&costs->command, *word);
  VECTOR_EACH(word, &profile->options) VECTOR_PUSH(&costs->options, *word);
  add_scope_option(costs, "rank", scopes.rank);
  add_scope_option(costs, "process", scopes.process);
  add_scope_option(costs, "thread", scopes.thread);
  add_scope_option(costs, "region", scopes.region);
  VECTOR_PUSH(&costs->items[LEVEL_RUN], (CostItem){.name = COST_RUN_NAME, .full_name = COST_RUN_NAME});
  Table notes = {0};
  Selection selection;
  bool done = selection_make(profile, &scopes, false, &selection, &notes, err);
  costs->scopes = arena_copy(&costs->arena, selection.scopes, profile->scopes.count);
  VECTOR_EACH(note, &notes.notes) VECTOR_PUSH(&costs->notes, arena_string(&costs->arena, *note));
  done = done && add_costs(costs, &selection, err);
  selection_free(&selection);
  table_free(&notes);
  return done;
}

void costs_free(RunCosts *costs) {
  for (size_t level = 0; level < LEVEL_COUNT; level++) VECTOR_FREE(&costs->items[level]);
  VECTOR_FREE(&costs->command);
  VECTOR_FREE(&costs->options);
  VECTOR_FREE(&costs->lines);
  VECTOR_FREE(&costs->notes);
  paths_free(&costs->paths);
  ownership_free(&costs->ownership);
  free(costs->own_calls);
  free(costs->function_of);
  free(costs->region_of);
  arena_free(&costs->arena);
}
