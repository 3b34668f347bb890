// Adds a profile's costs up by line, within each function of its RunCosts.
#include <string.h>

#include "base/map.h"
#include "compare/diff/cost_paths.h"
#include "views/views.h"

typedef struct {
  RunCosts *costs;
  uint32_t function;
  Map known;  // function, file and line to the index in costs->lines, plus one
} Counter;

static CostLine *line_sum(Counter *counter, const ProfileLine *line) {
  RunCosts *costs = counter->costs;
  const uint32_t place[] = {counter->function, line ? line->file : PROFILE_NONE, line ? line->line : 0};
  uint64_t key = hash_bytes(place, sizeof place);
  if (!map_get(&counter->known, key)) {
    ProfileFile file = line ? costs->profile->files.items[line->file] : (ProfileFile){0};
    VECTOR_PUSH(&costs->lines, (CostLine){counter->function, place[2], file.path, .hash = file.hash});
    map_put(&counter->known, key, costs->lines.count);
  }
  return &costs->lines.items[map_get(&counter->known, key) - 1];
}

static void charge_line(void *counter, const ProfileLine *line, uint64_t instructions) {
  CostLine *sum = line_sum(counter, line);
  sum->code_size++;
  sum->values[COST_INSTRUCTIONS] += instructions;
}

static void charge_address(Counter *counter, uint32_t function, uint64_t address, CostKind kind, uint64_t value) {
  const Profile *profile = counter->costs->profile;
  if (!value || function == PROFILE_NONE) return;
  counter->function = counter->costs->function_of[function];
  line_sum(counter, profile_line_at(profile, &profile->functions.items[function], address))->values[kind] += value;
}

static void charge_call_sites(Counter *counter, CostKind kind) {
  const Paths *paths = &counter->costs->paths;
  uint64_t *by_node = cost_paths_by_node(counter->costs, kind);
  uint64_t *by_edge = memory_zeroed(paths->edges.count, sizeof *by_edge);
  for (uint32_t node = 1; node < paths->nodes.count; node++)
    by_edge[paths->nodes.items[cost_is_of_heap(kind) ? cost_paths_allocating_call(counter->costs, node) : node].edge] +=
        by_node[node];
  VECTOR_EACH(edge, &paths->edges) {
    if (edge->caller == PROFILE_NONE || !by_edge[edge - paths->edges.items]) continue;
    ProfileLine site = cost_paths_site(counter->costs, edge);
    counter->function = counter->costs->function_of[edge->caller];
    line_sum(counter, site.file == PROFILE_NONE ? NULL : &site)->values[kind] += by_edge[edge - paths->edges.items];
  }
  free(by_node);
  free(by_edge);
}

static void charge_repetitions(Counter *counter, const Selection *selection) {
  const Profile *profile = counter->costs->profile;
  uint64_t *counts = selection_tally_counts(profile, selection);
  VECTOR_EACH(tally, &profile->tallies) {
    if (tally->kind == TALLY_REP_ITERATIONS && tally->block != PROFILE_NONE)
      charge_address(counter, profile->blocks.items[tally->block].function, tally->subject, COST_REP_ITERATIONS,
                     counts[tally - profile->tallies.items]);
  }
  free(counts);
}

static int compare_lines(const void *left_item, const void *right_item) {
  const CostLine *left = left_item, *right = right_item;
  if (left->function != right->function) return left->function < right->function ? -1 : 1;
  int order = left->file == right->file ? 0 : strcmp(left->file ? left->file : "", right->file ? right->file : "");
  return order ? order : (left->line > right->line) - (left->line < right->line);
}

void costs_sort_lines(RunCosts *costs) { VECTOR_SORT(&costs->lines, compare_lines); }

void costs_add_lines(RunCosts *costs) {
  const Profile *profile = costs->profile;
  if (!profile || costs->lines.count) return;
  Selection selection;
  selection_make(profile, &(Filter){.scopes = costs->scopes}, false, &selection, NULL, NULL);
  BlockCount *counts = selection_block_counts(profile, &selection);
  Decoder *decoder = decoder_new();
  Counter counter = {.costs = costs};
  for (size_t i = 0; i < profile->blocks.count; i++) {
    if (!counts[i].executions) continue;
    counter.function = costs->function_of[profile->blocks.items[i].function];
    view_split_by_line(profile, &profile->blocks.items[i], counts[i].executions, decoder, charge_line, &counter);
  }
  for (CostKind kind = COST_CALLS; kind < COST_REP_ITERATIONS; kind += 2)
    if (costs_have(costs, kind)) charge_call_sites(&counter, kind);
  charge_repetitions(&counter, &selection);
  costs_sort_lines(costs);
  VECTOR_EACH(function, &costs->items[LEVEL_FUNCTION]) function->has_lines = true;
  map_free(&counter.known);
  decoder_free(decoder);
  free(counts);
  selection_free(&selection);
}
