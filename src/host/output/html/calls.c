// Who calls whom: the rows of `census callers`, summed over the call sites of each pair of functions.
#include "html/parts.h"
#include "query/times.h"

enum { MAX_PAIRS = 80000 };

typedef struct {
  FrameId caller, callee;
  uint64_t calls, inclusive, time_ns;
  uint64_t site, site_weight;  // of its heaviest node
} Pair;

typedef struct {
  VECTOR(Pair) all;
  Map numbers;
} Pairs;

static Pair *find_pair(Pairs *pairs, FrameId caller, FrameId callee) {
  uint64_t key = (uint64_t)caller << 32 | callee;
  if (!map_get(&pairs->numbers, key)) {
    VECTOR_PUSH(&pairs->all, (Pair){.caller = caller, .callee = callee});
    map_put(&pairs->numbers, key, pairs->all.count);
  }
  return &pairs->all.items[map_get(&pairs->numbers, key) - 1];
}

static Pairs sum_pairs(const Profile *profile, const Selection *selection) {
  const Paths *paths = &selection->paths;
  TimeSums times = times_sum(profile, selection, TIMER_PATH);
  Pairs pairs = {0};
  for (uint32_t index = 1; index < paths->nodes.count; index++) {
    const PathNode *node = &paths->nodes.items[index];
    const PathEdge *edge = paths_edge(paths, index);
    PathCost cost = paths->costs[index];
    if (!node->parent || (!cost.inclusive && !(cost.calls && selection->nodes[index]))) continue;
    Pair *pair =
        find_pair(&pairs, frame_of_callee(profile, paths_edge(paths, node->parent)), frame_of_callee(profile, edge));
    pair->calls += cost.calls;
    if (cost.inclusive >= pair->site_weight) {
      pair->site = edge->site;
      pair->site_weight = cost.inclusive;
    }
    if (node->is_nested) continue;
    pair->inclusive += cost.inclusive;
    const TimeSum *time = times.all.count ? times_find(&times, edge->callee, index) : NULL;
    if (time) pair->time_ns += time->time_ns;
  }
  times_free_sums(&times);
  map_free(&pairs.numbers);
  return pairs;
}

void parts_add_calls(const SliceWriter *writer) {
  HtmlPage *page = writer->page;
  Pairs pairs = sum_pairs(page->profile, writer->selection);
  uint64_t *weights = memory_zeroed(pairs.all.count, sizeof *weights);
  for (size_t i = 0; i < pairs.all.count; i++) weights[i] = pairs.all.items[i].inclusive + pairs.all.items[i].calls;
  size_t count;
  uint32_t *order = rank_costs(weights, pairs.all.count, &count);
  json_t *rows = json_array();
  for (size_t i = 0; i < count && i < slice_allowance(writer->slice, MAX_PAIRS); i++) {
    const Pair *pair = &pairs.all.items[order[i]];
    uint32_t caller = page_frame(page, pair->caller), callee = page_frame(page, pair->callee);
    value_push(rows, json_pack("[i, i, o, o, o, o]", (int)caller, (int)callee, value_count(pair->calls),
                               value_count(pair->inclusive), value_count(pair->time_ns), value_count(pair->site)));
  }
  page_add_part(page, json_pack("{s:o, s:o}", "pairs", rows, "left_out", value_count(count - json_array_size(rows))),
                "%u/calls", writer->slice->number);
  free(order);
  free(weights);
  VECTOR_FREE(&pairs.all);
}
