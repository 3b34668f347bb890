// Adds the nodes of the call tree up by item.
#include "compare/diff/cost_paths.h"

#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "profile/counts.h"
#include "profile/gaps.h"
#include "profile/heap.h"

uint32_t cost_paths_item(const RunCosts *costs, uint32_t node, CostLevel level) {
  uint32_t function = node ? paths_edge(&costs->paths, node)->callee : PROFILE_NONE;
  if (function == PROFILE_NONE) return PROFILE_NONE;
  uint32_t item = costs->function_of[function];
  return level == LEVEL_FUNCTION ? item : costs->items[LEVEL_FUNCTION].items[item].module;
}

// GCC splits f into a head and f.part.0. Going from one to the other is no call in the source.
static bool enters_own_part(const RunCosts *costs, uint32_t node) {
  const PathEdge *edge = paths_edge(&costs->paths, node);
  const ProfileFunction *functions = costs->profile->functions.items;
  return edge->caller != PROFILE_NONE && edge->callee != PROFILE_NONE &&
         costs->function_of[edge->caller] == costs->function_of[edge->callee] &&
         strstr(functions[edge->callee].names.symbol, ".part.") &&
         !strstr(functions[edge->caller].names.symbol, ".part.");
}

static uint64_t site_value(const ProfileHeapSite *site, CostKind kind) {
  const HeapFigures *figures = &site->figures;
  return kind == COST_ALLOCATIONS  ? figures->allocations
         : kind == COST_PEAK_BYTES ? figures->peak_bytes
                                   : figures->bytes;
}

uint64_t *cost_paths_by_node(const RunCosts *costs, CostKind kind) {
  const Paths *paths = &costs->paths;
  uint64_t *by_node = memory_zeroed(paths->nodes.count, sizeof *by_node);
  for (uint32_t node = 1; !cost_is_of_heap(kind) && node < paths->nodes.count; node++)
    by_node[node] = kind == COST_INSTRUCTIONS      ? paths->costs[node].instructions
                    : enters_own_part(costs, node) ? 0
                                                   : paths->costs[node].calls;
  VECTOR_EACH(site, &costs->profile->heap_sites) {
    if (cost_is_of_heap(kind) && costs->scopes[site->scope]) by_node[site->node] += site_value(site, kind);
  }
  return by_node;
}

// Gives each item of a level what its outermost nodes hold. Code without a node, as a stub is, keeps its own cost.
static void add_inclusive(RunCosts *costs, CostLevel level, CostKind own, const uint64_t *below) {
  CostItems *items = &costs->items[level];
  uint32_t *ends = memory_zeroed(items->count, sizeof *ends);
  for (uint32_t node = 1; node < costs->paths.nodes.count; node++) {
    uint32_t item = cost_paths_item(costs, node, level);
    if (item == PROFILE_NONE || node < ends[item]) continue;
    ends[item] = costs->paths.nodes.items[node].end;
    items->items[item].values[own + 1] += below[node];
  }
  VECTOR_EACH(item, items) item->values[own + 1] = MAX(item->values[own + 1], item->values[own]);
  free(ends);
}

static void finish_kind(RunCosts *costs, CostKind own) {
  costs_run(costs)->values[own + 1] = costs_run(costs)->values[own];
  VECTOR_EACH(region, &costs->items[LEVEL_REGION]) region->values[own + 1] = region->values[own];
  costs->measured |= 3u << own;
}

static void add_summed_kind(RunCosts *costs, CostKind own) {
  const PathNode *nodes = costs->paths.nodes.items;
  uint64_t *by_node = cost_paths_by_node(costs, own);
  for (uint32_t node = 0; own != COST_INSTRUCTIONS && node < costs->paths.nodes.count; node++) {
    uint32_t owner = cost_paths_owner(costs, node, own);
    if (by_node[node]) costs_charge(costs, cost_paths_item(costs, owner, LEVEL_FUNCTION), own, by_node[node]);
  }
  for (size_t node = costs->paths.nodes.count; --node;) by_node[nodes[node].parent] += by_node[node];
  add_inclusive(costs, LEVEL_FUNCTION, own, by_node);
  add_inclusive(costs, LEVEL_MODULE, own, by_node);
  free(by_node);
  finish_kind(costs, own);
}

// Heaps peak at different moments, so a figure is summed within a heap and is the greatest across heaps.
typedef struct {
  const ProfileHeapSite *site;
  Map sums;        // by heap and figure
  Map last_sites;  // by figure: the site that last added to it
} Peaks;

static void raise_peak(Peaks *peaks, uint64_t *figure) {
  if (map_get_pointer(&peaks->last_sites, (uintptr_t)figure) == peaks->site) return;
  map_put(&peaks->last_sites, (uintptr_t)figure, (uintptr_t)peaks->site);
  const uint64_t parts[] = {peaks->site->heap, (uintptr_t)figure};
  uint64_t key = hash_bytes(parts, sizeof parts);
  uint64_t sum = MAX(1, map_get(&peaks->sums, key) + peaks->site->figures.peak_bytes);
  map_put(&peaks->sums, key, sum);
  *figure = MAX(*figure, sum);
}

static void raise_node_peaks(RunCosts *costs, Peaks *peaks, uint32_t node, CostKind kind) {
  static const CostLevel levels[] = {LEVEL_MODULE, LEVEL_FUNCTION};
  for (size_t i = 0; i < COUNT_OF(levels); i++) {
    uint32_t item = cost_paths_item(costs, node, levels[i]);
    if (item != PROFILE_NONE) raise_peak(peaks, &costs->items[levels[i]].items[item].values[kind]);
  }
}

static void add_peaks(RunCosts *costs) {
  const PathNode *nodes = costs->paths.nodes.items;
  Peaks peaks = {0};
  VECTOR_EACH(site, &costs->profile->heap_sites) {
    if (!costs->scopes[site->scope] || !site->figures.peak_bytes) continue;
    peaks.site = site;
    uint32_t region = costs->region_of[costs->profile->scopes.items[site->scope].region];
    raise_peak(&peaks, &costs_run(costs)->values[COST_PEAK_BYTES]);
    raise_peak(&peaks, &costs->items[LEVEL_REGION].items[region].values[COST_PEAK_BYTES]);
    raise_node_peaks(costs, &peaks, cost_paths_owner(costs, site->node, COST_PEAK_BYTES), COST_PEAK_BYTES);
    for (uint32_t node = site->node; node; node = nodes[node].parent)
      raise_node_peaks(costs, &peaks, node, COST_INCLUSIVE_PEAK_BYTES);
  }
  map_free(&peaks.sums);
  map_free(&peaks.last_sites);
  finish_kind(costs, COST_PEAK_BYTES);
}

static void add_region_costs(RunCosts *costs) {
  const Profile *profile = costs->profile;
  CostItem *regions = costs->items[LEVEL_REGION].items;
  VECTOR_EACH(scope, &profile->scopes) {
    if (!costs->scopes[scope - profile->scopes.items]) continue;
    for (CountReader reader = counts_read(scope->paths); counts_next(&reader);)
      if (reader.count.taken && !enters_own_part(costs, reader.count.index))
        regions[costs->region_of[scope->region]].values[COST_CALLS] += reader.count.taken;
  }
  if (profile_find_gap(profile, ASPECT_ALLOCATIONS, costs->scopes)) return;
  VECTOR_EACH(site, &profile->heap_sites) {
    if (!costs->scopes[site->scope]) continue;
    uint64_t *values = regions[costs->region_of[profile->scopes.items[site->scope].region]].values;
    values[COST_ALLOCATIONS] += site->figures.allocations;
    values[COST_ALLOCATED_BYTES] += site->figures.bytes;
  }
}

static void find_own_code(RunCosts *costs) {
  const Paths *paths = &costs->paths;
  costs->ownership = ownership_find(costs->profile);
  for (size_t i = 0; i < costs->profile->functions.count; i++)
    costs->items[LEVEL_FUNCTION].items[costs->function_of[i]].is_own |= costs->ownership.functions[i];
  costs->own_calls = memory_zeroed(paths->nodes.count, sizeof *costs->own_calls);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    uint32_t caller = paths_edge(paths, node)->caller;
    bool is_own = caller != PROFILE_NONE && costs->ownership.functions[caller];
    costs->own_calls[node] = is_own ? node : costs->own_calls[paths->nodes.items[node].parent];
  }
}

ProfileLine cost_paths_site(const RunCosts *costs, const PathEdge *edge) {
  const ProfileLine *line = profile_line_at(costs->profile, &costs->profile->functions.items[edge->caller], edge->site);
  Frame place;
  if (line && ownership_place(&costs->ownership, edge->caller, line, &place) && place.file != PROFILE_NONE)
    return (ProfileLine){.file = place.file, .line = place.line};
  return line ? *line : (ProfileLine){.file = PROFILE_NONE};
}

bool cost_paths_add(RunCosts *costs, Error *err) {
  if (!heap_nodes_are_sound(costs->profile, costs->paths.nodes.count))
    return error_set(err, "the profile's heap tables are corrupt; record again");
  find_own_code(costs);
  add_region_costs(costs);
  add_summed_kind(costs, COST_INSTRUCTIONS);
  add_summed_kind(costs, COST_CALLS);
  if (!profile_has_heap(costs->profile) || profile_find_gap(costs->profile, ASPECT_ALLOCATIONS, costs->scopes))
    return true;
  add_summed_kind(costs, COST_ALLOCATIONS);
  add_summed_kind(costs, COST_ALLOCATED_BYTES);
  add_peaks(costs);
  return true;
}
