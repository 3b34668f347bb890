// Adds a metric's amounts up by scope, by function and by node.
#include <sys/param.h>

#include "base/map.h"
#include "profile/counts.h"
#include "query/inlined/parts.h"
#include "query/paths/own_paths.h"

typedef struct {
  Sink sink;
  Query *query;
  const Metric *metric;
  Grouping grouping;
  uint64_t *sums;
  Map parts;              // by group, and heap or scope: the amount so far
  const bool *functions;  // those that count, by scope; NULL for all
  uint64_t *visits;       // by group: the last entry that was added to it
  uint64_t entry_count;
} Adder;

static uint32_t group_of(Grouping grouping, uint32_t index) {
  return index == PROFILE_NONE ? (uint32_t)grouping.count : grouping.of ? grouping.of[index] : index;
}

static void add(Adder *adder, uint32_t group, const MetricEntry *entry) {
  uint64_t amount = entry->amount, *sum = &adder->sums[group];
  if (adder->metric->sum == ADDS_UP_IN_A_HEAP && amount) {
    uint64_t key = (uint64_t)group << 32 | entry->heap;
    map_put(&adder->parts, key, amount += map_get(&adder->parts, key));
  }
  *sum = adder->metric->sum == ADDS_UP ? *sum + amount : MAX(*sum, amount);
}

static Adder adder_new(Query *query, const Metric *metric, Grouping grouping,
                       void (*take)(Sink *, const MetricEntry *)) {
  return (Adder){{query->selection.scopes, take, SINK_OF_ALL},
                 query,
                 metric,
                 grouping,
                 .sums = memory_zeroed(grouping.count + 1, sizeof(uint64_t))};
}

// Returns the sums.
static uint64_t *adder_run(Adder *adder, EntryCounter *count) {
  if (count) count(adder->query, adder->metric, &adder->sink);
  map_free(&adder->parts);
  free(adder->visits);
  return adder->sums;
}

// Amounts that were counted in the code need no call paths, and are not held to their limits.
static EntryCounter *counter_of(const Metric *metric) {
  return metric->count_in_code ? metric->count_in_code : metric->count_on_paths;
}

static uint32_t function_of(Adder *adder, const MetricEntry *entry) {
  if (adder->metric->count_in_code) return entry->function;
  return paths_edge(&adder->query->selection.paths, query_owner(adder->query, adder->metric, entry->node))->callee;
}

typedef uint64_t *Summer(Query *query, const Metric *metric, Grouping grouping);

static uint64_t *sum_terms(Query *query, const Metric *metric, Grouping grouping, Summer *sum) {
  uint64_t *sums = memory_zeroed(grouping.count + 1, sizeof *sums);
  for (const MetricTerm *term = metric->terms; term->metric; term++) {
    uint64_t *part = sum(query, term->metric, grouping);
    for (size_t i = 0; i <= grouping.count; i++) sums[i] += term->weight * part[i];
    free(part);
  }
  return sums;
}

static void take_by_scope(Sink *sink, const MetricEntry *entry) {
  Adder *adder = (Adder *)sink;
  uint32_t function = adder->functions ? function_of(adder, entry) : PROFILE_NONE;
  uint64_t address = adder->metric->site == SITE_COUNTED && function == entry->function ? entry->address : 0;
  if (!adder->functions ||
      (function != PROFILE_NONE && selection_has_code(&adder->query->selection, function, address)))
    add(adder, group_of(adder->grouping, entry->scope), entry);
}

static uint64_t weigh_chosen(Adder *adder, uint32_t block) {
  Query *query = adder->query;
  uint32_t function = query->profile->blocks.items[block].function;
  bool is_chosen = !adder->functions || adder->functions[function];
  uint64_t weight = is_chosen ? query_block_weight(query, adder->metric, block) : 0;
  if (!adder->functions || !selection_splits(&query->selection, function)) return weight;
  const Copy *copies = query_copies(query)->all.items;
  Stretches stretches = copies_in_block(&query->copies, block);
  for (size_t i = 0; i < stretches.count; i++) {
    if (selection_has_call(&query->selection, function, copies[stretches.items[i].copy].call) == is_chosen) continue;
    uint64_t part = inlined_stretch_weight(query, adder->metric, block, stretches.items[i]);
    weight = is_chosen ? weight - part : weight + part;
  }
  return weight;
}

static bool has_all_code(const Query *query) {
  return !query->selection.split && !memchr(query->selection.functions, false, query->profile->functions.count);
}

static void add_blocks_by_scope(Adder *adder) {
  const Profile *profile = adder->query->profile;
  bool is_kept = adder->metric->is_instructions && !adder->functions;
  uint64_t *weights = memory_zeroed(is_kept ? 0 : profile->blocks.count, sizeof *weights);
  for (uint32_t i = 0; !is_kept && i < profile->blocks.count; i++) weights[i] = weigh_chosen(adder, i);
  for (uint32_t i = 0; i < profile->scopes.count; i++) {
    if (!adder->sink.scopes[i]) continue;
    uint64_t *sum = &adder->sums[group_of(adder->grouping, i)];
    if (is_kept) *sum += profile->scopes.items[i].instructions;
    for (CountReader reader = counts_read(profile->scopes.items[i].blocks); !is_kept && counts_next(&reader);)
      *sum += reader.count.count * weights[reader.count.index];
  }
  free(weights);
}

static uint64_t *sum_scopes(Adder *adder) {
  if (metric_is_in_blocks(adder->metric)) add_blocks_by_scope(adder);
  return adder_run(adder, counter_of(adder->metric));
}

uint64_t *query_by_scope(Query *query, const Metric *metric, Grouping grouping) {
  if (metric->terms) return sum_terms(query, metric, grouping, query_by_scope);
  Adder adder = adder_new(query, metric, grouping, take_by_scope);
  if (!has_all_code(query)) adder.functions = query->selection.functions;
  return sum_scopes(&adder);
}

static uint64_t *sum_all_scopes(Query *query, const Metric *metric, Grouping grouping) {
  if (metric->terms) return sum_terms(query, metric, grouping, sum_all_scopes);
  size_t count = query->profile->scopes.count;
  bool *all = memset(memory_resize(NULL, count, sizeof *all), true, count);
  Adder adder = adder_new(query, metric, grouping, take_by_scope);
  adder.sink.scopes = all;
  sum_scopes(&adder);
  free(all);
  return adder.sums;
}

static uint64_t sum_as_one(Query *query, const Metric *metric, Summer *sum) {
  uint32_t *groups = memory_zeroed(query->profile->scopes.count, sizeof *groups);
  uint64_t *sums = sum(query, metric, (Grouping){groups, 1}), total = sums[0];
  free(sums);
  free(groups);
  return total;
}

uint64_t query_total(Query *query, const Metric *metric) {
  const ProfileMetric *described = metric->described;
  if (described) return metric->sum == DOES_NOT_ADD_UP && described->whole ? described->whole : described->total;
  return sum_as_one(query, metric, sum_all_scopes);
}

uint64_t query_chosen_total(Query *query, const Metric *metric) {
  if (query_has_all_scopes(query) && has_all_code(query)) return query_total(query, metric);
  return sum_as_one(query, metric, query_by_scope);
}

// A whole call's amounts add up across scopes, and within one the greatest stands.
static void take_by_node(Sink *sink, const MetricEntry *entry) {
  Adder *adder = (Adder *)sink;
  const Paths *paths = &adder->query->selection.paths;
  uint32_t node = entry->node;
  if (paths_edge(paths, node)->kind == EDGE_RECURSION) node = paths->nodes.items[node].parent;
  if (adder->metric->sum != DOES_NOT_ADD_UP) {
    add(adder, node, entry);
    return;
  }
  uint64_t key = (uint64_t)node << 32 | entry->scope, had = map_get(&adder->parts, key);
  if (entry->amount <= had) return;
  map_put(&adder->parts, key, entry->amount);
  adder->sums[node] += entry->amount - had;
}

// A cold part has no frame, and runs in its function's. Other such code, as a stub is, runs in the frames that have
// more instructions than their functions do.
static void move_to_frames(Query *query, const uint64_t *in_frames, uint64_t *amounts) {
  const Profile *profile = query->profile;
  size_t count = profile->functions.count;
  uint64_t *surplus = query_by_function(query, instructions_metric, (Grouping){0}, false).own;
  uint64_t rest = amounts[count], all_surplus = 0, all_in_frames = 0;
  amounts[count] = 0;
  for (size_t i = 0; i < count; i++) {
    uint32_t parent = profile->functions.items[i].parent;
    if (in_frames[i]) continue;
    bool is_part = parent != PROFILE_NONE && in_frames[parent];
    if (is_part) surplus[parent] += surplus[i];
    *(is_part ? &amounts[parent] : &rest) += amounts[i];
  }
  for (size_t i = 0; i <= count; i++) {
    all_surplus += surplus[i] = in_frames[i] - MIN(surplus[i], in_frames[i]);
    all_in_frames += in_frames[i];
  }
  bool has_surplus = all_surplus;
  for (size_t i = 0; i <= count; i++)
    amounts[i] +=
        has_surplus ? share_take(&rest, &all_surplus, surplus[i]) : share_take(&rest, &all_in_frames, in_frames[i]);
  free(surplus);
}

static uint64_t *share_among_nodes(Query *query, const Metric *metric) {
  const Paths *paths = query_paths(query);
  Grouping functions = {.count = query->profile->functions.count};
  uint64_t *amounts = query_by_function(query, metric, functions, false).own;
  uint64_t *in_frames = memory_zeroed(functions.count + 1, sizeof *in_frames);
  uint64_t *by_node = memory_zeroed(paths->nodes.count + 1, sizeof *by_node);
  for (uint32_t node = 1; node < paths->nodes.count; node++)
    in_frames[group_of(functions, paths_edge(paths, node)->callee)] += paths->instructions[node];
  move_to_frames(query, in_frames, amounts);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    uint32_t function = group_of(functions, paths_edge(paths, node)->callee);
    if (amounts[function])
      by_node[node] = share_take(&amounts[function], &in_frames[function], paths->instructions[node]);
  }
  free(in_frames);
  free(amounts);
  metric_note_path_sharing(metric, query->notes);
  return by_node;
}

static uint64_t *sum_nodes(Query *query, const Metric *metric, Grouping nodes) {
  if (metric->terms) return sum_terms(query, metric, nodes, sum_nodes);
  if (!metric_is_exact_on_paths(metric)) return share_among_nodes(query, metric);
  const Paths *paths = query_paths(query);
  Adder adder = adder_new(query, metric, nodes, take_by_node);
  adder.sink.detail = SINK_OF_NODES;
  if (metric->is_instructions) memcpy(adder.sums, paths->instructions, paths->nodes.count * sizeof(uint64_t));
  return adder_run(&adder, metric->count_on_paths);
}

uint64_t *query_by_node(Query *query, const Metric *metric) {
  return sum_nodes(query, metric, (Grouping){.count = query_paths(query)->nodes.count});
}

const uint64_t *query_below(Query *query, const Metric *metric) {
  if (query->below && metric_is_same(&query->metric_below, metric)) return query->below;
  query_forget_below(query);
  uint64_t *below = query_by_node(query, metric);
  paths_sum_subtrees(query_paths(query), below);
  query->metric_below = *metric;
  return query->below = below;
}

void query_forget_below(Query *query) {
  free(query->below);
  query->below = NULL;
}

static void take_by_function(Sink *sink, const MetricEntry *entry) {
  Adder *adder = (Adder *)sink;
  add(adder, group_of(adder->grouping, function_of(adder, entry)), entry);
}

static void take_by_callers(Sink *sink, const MetricEntry *entry) {
  Adder *adder = (Adder *)sink;
  const Paths *paths = &adder->query->selection.paths;
  adder->entry_count++;
  for (uint32_t node = entry->node; node; node = paths->nodes.items[node].parent) {
    uint32_t group = group_of(adder->grouping, paths_edge(paths, node)->callee);
    if (adder->visits[group] != adder->entry_count) add(adder, group, entry);
    adder->visits[group] = adder->entry_count;
  }
}

static uint64_t *own_by_function(Query *query, const Metric *metric, Grouping grouping) {
  if (metric->terms) return sum_terms(query, metric, grouping, own_by_function);
  const Profile *profile = query->profile;
  Adder adder = adder_new(query, metric, grouping, take_by_function);
  if (metric->sum == DOES_NOT_ADD_UP) {
    uint64_t *by_node = query_by_node(query, metric);
    for (uint32_t node = 1; node < query->selection.paths.nodes.count; node++)
      take_by_function(&adder.sink, &(MetricEntry){by_node[node], .node = node});
    free(by_node);
    return adder.sums;
  }
  adder.sink.detail = SINK_OF_EDGES;
  Costs kept = {.own = memory_zeroed(profile->functions.count, sizeof(uint64_t))};
  bool is_kept = metric->read_kept && metric->read_kept(query, &kept);
  const BlockCount *counts = !is_kept && metric_is_in_blocks(metric) ? query_block_counts(query) : NULL;
  for (uint32_t i = 0; counts && i < profile->blocks.count; i++)
    if (counts[i].executions)
      kept.own[profile->blocks.items[i].function] += counts[i].executions * query_block_weight(query, metric, i);
  for (uint32_t i = 0; i < profile->functions.count; i++) adder.sums[group_of(grouping, i)] += kept.own[i];
  free(kept.own);
  return adder_run(&adder, is_kept ? NULL : counter_of(metric));
}

// What each group's outermost nodes hold. Code without a node, as a stub is, keeps its own cost.
static uint64_t *sum_outermost(const Paths *paths, const uint64_t *below, Grouping grouping, const uint64_t *own) {
  uint64_t *sums = memory_zeroed(grouping.count + 1, sizeof *sums);
  uint32_t *ends = memory_zeroed(grouping.count + 1, sizeof *ends);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    uint32_t group = group_of(grouping, paths_edge(paths, node)->callee);
    if (node < ends[group]) continue;
    ends[group] = paths->nodes.items[node].end;
    sums[group] += below[node];
  }
  for (size_t i = 0; i < grouping.count; i++) sums[i] = MAX(sums[i], own[i]);
  free(ends);
  return sums;
}

// Where paths are shortened, a group still holds as many instructions as each of its functions that has frames.
static void raise_to_members(Query *query, Grouping grouping, uint64_t *sums) {
  Costs members = query_by_function(query, instructions_metric, (Grouping){0}, true);
  for (uint32_t i = 0; members.inclusive && i < query->profile->functions.count; i++)
    if (query->profile->functions.items[i].parent == PROFILE_NONE)
      sums[group_of(grouping, i)] = MAX(sums[group_of(grouping, i)], members.inclusive[i]);
  query_costs_free(&members);
}

uint64_t *query_inclusive_by_function(Query *query, const Metric *metric, Grouping grouping, const uint64_t *own) {
  if (metric->sum == DOES_NOT_ADD_UP) return own_by_function(query, metric, grouping);
  const Paths *paths = query_paths(query);
  if (metric->sum == ADDS_UP_IN_A_HEAP) {
    Adder adder = adder_new(query, metric, grouping, take_by_callers);
    adder.visits = memory_zeroed(grouping.count + 1, sizeof *adder.visits);
    return adder_run(&adder, metric->count_on_paths);
  }
  const uint64_t *below = query_below(query, metric);
  const Corrections *corrections = metric->is_instructions ? &query->selection.corrections : NULL;
  uint64_t *sums = grouping.of ? sum_outermost(paths, below, grouping, own)
                               : paths_function_inclusive(query->profile, paths, below, own, corrections);
  if (grouping.of && corrections && corrections->all.count) raise_to_members(query, grouping, sums);
  return sums;
}

Costs query_by_function(Query *query, const Metric *metric, Grouping grouping, bool wants_inclusive) {
  if (!grouping.of) grouping.count = query->profile->functions.count;
  Costs costs = {.own = own_by_function(query, metric, grouping)};
  if (!wants_inclusive || !profile_has_paths(query->profile)) return costs;
  costs.inclusive = memory_zeroed(grouping.count, sizeof(uint64_t));
  if (!grouping.of && metric->read_kept && metric->read_kept(query, &costs)) return costs;
  free(costs.inclusive);
  costs.inclusive = query_inclusive_by_function(query, metric, grouping, costs.own);
  return costs;
}

uint64_t *query_by_chosen_function(Query *query, const Metric *metric, Grouping grouping) {
  size_t count = query->profile->functions.count;
  uint32_t *groups = memory_resize(NULL, count, sizeof *groups);
  for (uint32_t i = 0; i < count; i++) groups[i] = group_of(grouping, query->selection.functions[i] ? i : PROFILE_NONE);
  uint64_t *sums = own_by_function(query, metric, (Grouping){groups, grouping.count});
  inlined_narrow(query, metric, grouping, sums);
  free(groups);
  return sums;
}

// A whole call's amount cannot be divided, so a caller of what is chosen keeps all of its own.
static void keep_callers(const Selection *selection, uint64_t *amounts) {
  const Paths *paths = &selection->paths;
  bool *is_needed = memory_zeroed(paths->nodes.count, sizeof *is_needed);
  for (size_t node = paths->nodes.count; --node;) {
    is_needed[paths->nodes.items[node].parent] |= is_needed[node] |= selection->nodes[node];
    if (!is_needed[node]) amounts[node] = 0;
  }
  free(is_needed);
}

// With `borrows`, the own costs may be the paths' own array.
static Costs weigh_paths(Query *query, const Metric *metric, bool borrows) {
  const Selection *selection = &query->selection;
  size_t count = selection->paths.nodes.count;
  bool is_filtered = selection_filters_paths(selection);
  Costs costs = {borrows && metric->is_instructions && !is_filtered && !selection->own_code
                     ? selection->paths.instructions
                     : query_by_node(query, metric),
                 memory_resize(NULL, count, sizeof(uint64_t))};
  for (size_t node = 0; node < count; node++) {
    costs.inclusive[node] = costs.own[node];
    if (is_filtered && !selection->nodes[node]) costs.own[node] = 0;
  }
  inlined_narrow_nodes(query, metric, costs.own);
  if (metric->sum == DOES_NOT_ADD_UP) {
    keep_callers(selection, costs.inclusive);
    costs.inclusive[0] = metric->described->total;
  } else {
    if (is_filtered) memcpy(costs.inclusive, costs.own, count * sizeof(uint64_t));
    paths_sum_subtrees(&selection->paths, costs.inclusive);
  }
  return costs;
}

// After --own-code, a library's frame has no figures, so no view shows it.
static Costs charge_owners(const Selection *selection, const Metric *metric, Costs costs) {
  for (uint32_t node = 1; selection->owners && node < selection->paths.nodes.count; node++) {
    if (selection->owners[node] == node) continue;
    if (metric->sum != DOES_NOT_ADD_UP) costs.own[selection->owners[node]] += costs.own[node];
    costs.own[node] = costs.inclusive[node] = selection->paths.calls[node] = 0;
  }
  return costs;
}

Costs query_path_costs(Query *query, const Metric *metric) {
  return charge_owners(&query->selection, metric, weigh_paths(query, metric, false));
}

uint64_t *query_by_own_function(Query *query, const Metric *metric, Grouping grouping) {
  const Paths *paths = query_paths(query);
  uint32_t *owners = own_paths_owners(query->profile, paths, NULL);
  uint64_t *by_node = query_by_node(query, metric), *sums = memory_zeroed(grouping.count + 1, sizeof *sums);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    uint32_t owner = owners[node];
    if (paths_edge(paths, owner)->kind == EDGE_TRUNCATION) owner = owners[paths->nodes.items[owner].parent];
    sums[group_of(grouping, paths_edge(paths, owner)->callee)] += by_node[node];
  }
  free(by_node);
  free(owners);
  return sums;
}

bool query_weigh_paths(Query *query, Error *err) {
  query_paths(query);
  query_forget_below(query);
  selection_filter_paths(&query->selection);
  query->on_paths = memory_zeroed(query->metrics.count, sizeof *query->on_paths);
  for (size_t i = 0; i < query->metrics.count; i++)
    query->on_paths[i] = weigh_paths(query, &query->metrics.items[i], true);
  selection_shorten_paths(query->profile, &query->selection);
  for (size_t i = 0; i < query->metrics.count; i++)
    charge_owners(&query->selection, &query->metrics.items[i], query->on_paths[i]);
  return query_is_sound(query, err);
}
