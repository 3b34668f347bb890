// A copy's cost is divided among paths only where they differ in what they count, so most figures are exact.
#include "query/inlined/inclusive.h"

#include <sys/param.h>

#include "query/inlined/parts.h"

typedef struct {
  Query *query;
  const Profile *profile;
  const Paths *paths;
  SourceGrouping sources;
  InlinedCallCosts costs;
  uint32_t *sites;   // by edge: the inlined call that holds it
  uint32_t *ends;    // by group: of the last node that it was found outside
  uint32_t *inside;  // by ProfileInline: the outermost call of its group that holds it, or itself
  const bool *holders;
  bool *is_telling;  // by edge: it enters an inlined function, or one that has code of one
  bool *is_divided;  // by function
  bool is_filtered;
} Walker;

static uint32_t group_of_call(const Profile *profile, SourceGrouping sources, uint32_t call) {
  return sources.of[profile->functions.count + call];
}

static uint32_t *find_outermost(const Profile *profile, SourceGrouping sources) {
  uint32_t *outermost = memory_resize(NULL, profile->inlines.count, sizeof *outermost);
  for (uint32_t i = 0; i < profile->inlines.count; i++) {
    INLINED_CALLS_OUTWARDS(call, profile, i) {
      if (group_of_call(profile, sources, call) == group_of_call(profile, sources, i)) outermost[i] = call;
    }
  }
  return outermost;
}

// Notes the groups that the path enters on its way into a node, and charges them.
static void enter(Walker *walker, uint32_t index, uint64_t cost) {
  const PathNode *node = &walker->paths->nodes.items[index];
  INLINED_CALLS_OUTWARDS(call, walker->profile, walker->sites[node->edge]) {
    uint32_t group = group_of_call(walker->profile, walker->sources, call);
    if (index < walker->ends[group] || walker->inside[call] != call) continue;
    walker->ends[group] = node->end;
    walker->costs.inclusive[call] += cost;
    walker->costs.of_groups[group] += cost;
  }
  uint32_t function = walker->paths->edges.items[node->edge].callee;
  if (function == PROFILE_NONE) return;
  if (index < walker->ends[walker->sources.of[function]]) {
    if (!node->is_nested) VECTOR_PUSH(&walker->costs.nested, index);
    return;
  }
  walker->ends[walker->sources.of[function]] = node->end;
  walker->costs.of_groups[walker->sources.of[function]] += cost;
}

// `node` is the one that was entered last, or 0 for all those of the copy's function.
static void charge_copy(Walker *walker, const Copy *copy, uint32_t node, uint64_t amount, bool is_estimate) {
  uint32_t holder = walker->sources.of[profile_whole_function(walker->profile, copy->function)];
  INLINED_CALLS_OUTWARDS(call, walker->profile, copy->call) {
    uint32_t group = group_of_call(walker->profile, walker->sources, call);
    if (group == holder || walker->inside[call] != call) continue;
    if (node && node < walker->ends[group]) {
      walker->costs.is_estimate[group] |= is_estimate;
      continue;
    }
    walker->costs.is_estimate[group] |= is_estimate && walker->is_filtered;
    if (call == copy->call) walker->costs.own[call] += amount;
    walker->costs.inclusive[call] += amount;
    walker->costs.of_groups[group] += amount;
  }
}

typedef struct {
  VECTOR(uint32_t) all;
  uint32_t *firsts;  // for each function, and one more
} HeldGroups;

// The other source functions that each function has code of. A cold part is taken to have those of its function.
static HeldGroups list_held_groups(const Walker *walker) {
  const Copies *copies = &walker->query->copies;
  HeldGroups held = {.firsts = memory_zeroed(walker->profile->functions.count + 1, sizeof(uint32_t))};
  uint32_t *last_holders = memory_zeroed(walker->sources.count, sizeof *last_holders);
  VECTOR_RESERVE(&held.all, 1);
  for (uint32_t function = 0; function < walker->profile->functions.count; function++) {
    last_holders[walker->sources.of[function]] = function + 1;
    bool is_wanted = !walker->holders || walker->holders[function];
    for (uint32_t i = copies->firsts[function]; is_wanted && i < copies->firsts[function + 1]; i++) {
      INLINED_CALLS_OUTWARDS(call, walker->profile, copies->all.items[i].call) {
        uint32_t group = group_of_call(walker->profile, walker->sources, call);
        if (last_holders[group] != function + 1) VECTOR_PUSH(&held.all, group);
        last_holders[group] = function + 1;
      }
    }
    held.firsts[function + 1] = (uint32_t)held.all.count;
  }
  free(last_holders);
  return held;
}

static void find_telling_edges(Walker *walker, const HeldGroups *held) {
  bool *is_inlined = memory_zeroed(walker->sources.count, sizeof *is_inlined);
  for (uint32_t i = 0; i < walker->profile->inlines.count; i++)
    is_inlined[group_of_call(walker->profile, walker->sources, i)] = true;
  walker->is_telling = memory_zeroed(walker->paths->edges.count, sizeof(bool));
  for (size_t i = 0; i < walker->paths->edges.count; i++) {
    uint32_t callee = walker->paths->edges.items[i].callee;
    walker->is_telling[i] = walker->sites[i] != PROFILE_NONE ||
                            (callee != PROFILE_NONE && (is_inlined[walker->sources.of[callee]] ||
                                                        held->firsts[callee] != held->firsts[callee + 1]));
  }
  free(is_inlined);
}

// Charges the calls that were made. A function is divided if, on some path, it runs inside one that it has code of.
static void walk_calls(Walker *walker, const uint64_t *below) {
  HeldGroups held = list_held_groups(walker);
  find_telling_edges(walker, &held);
  for (uint32_t node = 1; node < walker->paths->nodes.count; node++) {
    if (!walker->is_telling[walker->paths->nodes.items[node].edge]) continue;
    enter(walker, node, below[node]);
    uint32_t function = paths_edge(walker->paths, node)->callee;
    if (function == PROFILE_NONE || !below[node]) continue;
    for (uint32_t i = held.firsts[function]; !walker->is_divided[function] && i < held.firsts[function + 1]; i++)
      walker->is_divided[function] = node < walker->ends[held.all.items[i]];
  }
  VECTOR_FREE(&held.all);
  free(held.firsts);
}

static void walk_parts(Walker *walker, const Metric *metric) {
  Query *query = walker->query;
  uint32_t *groups = memory_zeroed(walker->paths->nodes.count, sizeof *groups);
  for (uint32_t node = 1; node < walker->paths->nodes.count; node++) {
    uint32_t function = paths_edge(walker->paths, node)->callee;
    if (function != PROFILE_NONE && walker->is_divided[function]) groups[node] = node;
  }
  InlinedParts parts = (walker->is_filtered ? inlined_chosen_parts : inlined_parts)(query, metric, groups);
  memset(walker->ends, 0, walker->sources.count * sizeof *walker->ends);
  uint32_t entered = 0;
  VECTOR_EACH(part, &parts.all) {
    while (entered < part->node) enter(walker, ++entered, 0);
    if (groups[part->node])
      charge_copy(walker, &query->copies.all.items[part->copy], part->node, part->amount, part->is_estimate);
  }
  VECTOR_FREE(&parts.all);
  free(groups);
}

InlinedCallCosts inlined_call_costs(Query *query, const Metric *metric, const uint64_t *below, SourceGrouping sources,
                                    const bool *holders) {
  const Profile *profile = query->profile;
  const Copies *copies = query_copies(query);
  const Paths *paths = query_paths(query);
  size_t count = profile->inlines.count;
  Walker walker = {
      query,
      profile,
      paths,
      sources,
      {memory_zeroed(count, sizeof(uint64_t)), memory_zeroed(count, sizeof(uint64_t)),
       memory_zeroed(sources.count, sizeof(uint64_t)), .is_estimate = memory_zeroed(sources.count, sizeof(bool))},
      memory_resize(NULL, paths->edges.count, sizeof(uint32_t)),
      memory_zeroed(sources.count, sizeof(uint32_t)),
      find_outermost(profile, sources),
      holders,
      .is_divided = memory_zeroed(profile->functions.count, sizeof(bool))};
  for (size_t i = 0; i < paths->edges.count; i++)
    walker.sites[i] = inlined_call_at(profile, paths->edges.items[i].caller, paths->edges.items[i].site);
  walker.is_filtered = query->on_paths && (selection_filters_paths(&query->selection) || query->selection.owners);
  for (size_t i = 0; walker.is_filtered && i < profile->functions.count; i++)
    walker.is_divided[i] = !holders || holders[i];
  walk_calls(&walker, below);
  if (memchr(walker.is_divided, true, profile->functions.count)) walk_parts(&walker, metric);
  if (metric_is_in_copies(metric)) {
    uint64_t *amounts = inlined_by_copy(query, metric, holders);
    for (size_t i = 0; i < copies->all.count; i++)
      if (amounts[i] && !walker.is_divided[profile_whole_function(profile, copies->all.items[i].function)])
        charge_copy(&walker, &copies->all.items[i], 0, amounts[i], false);
    free(amounts);
  }
  free(walker.is_telling);
  free(walker.sites);
  free(walker.ends);
  free(walker.inside);
  free(walker.is_divided);
  return walker.costs;
}

void inlined_call_costs_free(InlinedCallCosts *costs) {
  free(costs->own);
  free(costs->inclusive);
  free(costs->of_groups);
  VECTOR_FREE(&costs->nested);
  free(costs->is_estimate);
}

static void add_copies(Query *query, const Metric *metric, SourceGrouping sources, const bool *is_apart,
                       SourceCosts *costs) {
  const Profile *profile = query->profile;
  uint64_t *amounts = inlined_by_copy(query, metric, NULL);
  uint32_t *outermost = find_outermost(profile, sources);
  VECTOR_EACH(copy, &query->copies.all) {
    uint64_t amount = amounts[copy - query->copies.all.items];
    if (!amount || !selection_has_call(&query->selection, copy->function, copy->call)) continue;
    uint32_t holder = sources.of[copy->function], owner = PROFILE_NONE;
    INLINED_CALLS_OUTWARDS(call, profile, copy->call) {
      uint32_t group = group_of_call(profile, sources, call);
      if (group != holder && outermost[call] == call) costs->with_inner[group] += amount;
      if (owner == PROFILE_NONE && (!is_apart || is_apart[group])) owner = group;
    }
    if (owner == PROFILE_NONE) continue;
    costs->own[holder] -= amount = MIN(amount, costs->own[holder]);
    costs->own[owner] += amount;
  }
  free(outermost);
  free(amounts);
}

static void add_inclusive(Query *query, const Metric *metric, SourceGrouping sources, const uint64_t *called,
                          SourceCosts *costs) {
  costs->inclusive = memcpy(memory_resize(NULL, sources.count, sizeof *called), called, sources.count * sizeof *called);
  costs->is_estimate = memory_zeroed(sources.count, sizeof(bool));
  if (metric->sum == DOES_NOT_ADD_UP || !query->profile->inlines.count) return;
  InlinedCallCosts calls = inlined_call_costs(query, metric, query_below(query, metric), sources, NULL);
  for (uint32_t i = 0; i < query->profile->inlines.count; i++) {
    uint32_t group = group_of_call(query->profile, sources, i);
    costs->inclusive[group] = MAX(costs->inclusive[group], MAX(calls.of_groups[group], costs->with_inner[group]));
    costs->is_estimate[group] = calls.is_estimate[group];
  }
  inlined_call_costs_free(&calls);
}

SourceCosts inlined_source_costs(Query *query, const Metric *metric, SourceGrouping sources, const bool *is_apart,
                                 const uint64_t *called) {
  SourceCosts costs = {.own = query_by_chosen_function(query, metric, sources)};
  costs.with_inner =
      memcpy(memory_resize(NULL, sources.count, sizeof(uint64_t)), costs.own, sources.count * sizeof(uint64_t));
  add_copies(query, metric, sources, is_apart, &costs);
  if (called) add_inclusive(query, metric, sources, called, &costs);
  return costs;
}

void source_costs_free(SourceCosts *costs) {
  free(costs->own);
  free(costs->with_inner);
  free(costs->inclusive);
  free(costs->is_estimate);
}
