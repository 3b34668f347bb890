// An edge nearly always leaves the frame of one function, so its sum is found without a search.
#include "query/paths/calls.h"

#include "base/map.h"
#include "query/times.h"

// A sum's index plus one, and the frame that it is for.
typedef struct {
  FrameId caller;
  uint32_t number;
} LastSum;

typedef struct {
  const Query *query;
  CallChoice choice;
  CallSums sums;
  Map numbers;
  LastSum *last;              // by edge
  VECTOR(uint64_t) heaviest;  // by sum: its costliest node's cost
  TimeSums times;
} Summer;

static size_t find_sum(Summer *summer, FrameId caller, uint32_t edge) {
  LastSum *last = &summer->last[edge];
  if (last->number && last->caller == caller) return last->number - 1;
  const PathEdge *way = &summer->query->selection.paths.edges.items[edge];
  FrameId callee = frame_of_callee(summer->query->profile, way);
  uint64_t key = (uint64_t)caller << 32 | (summer->choice.merges_sites ? callee : edge);
  if (!map_get(&summer->numbers, key)) {
    size_t count = summer->query->metrics.count;
    uint64_t *values = arena_allocate(&summer->sums.arena, 2 * count * sizeof *values);
    VECTOR_PUSH(&summer->sums.all, (CallSum){caller, callee, way, .own = values, .inclusive = values + count});
    VECTOR_PUSH(&summer->heaviest, 0);
    map_put(&summer->numbers, key, summer->sums.all.count);
  }
  *last = (LastSum){caller, (uint32_t)map_get(&summer->numbers, key)};
  return last->number - 1;
}

static void add_node(Summer *summer, uint32_t node, FrameId caller, bool is_nested) {
  const Query *query = summer->query;
  const Paths *paths = &query->selection.paths;
  size_t index = find_sum(summer, caller, paths->nodes.items[node].edge);
  CallSum *sum = &summer->sums.all.items[index];
  sum->calls += paths->calls[node];
  if (is_nested) sum->nested_calls += paths->calls[node];
  for (size_t i = 0; !is_nested && i < query->metrics.count; i++) {
    sum->own[i] += query->on_paths[i].own[node];
    sum->inclusive[i] += query->on_paths[i].inclusive[node];
  }
  if (summer->choice.merges_sites && query->on_paths->inclusive[node] >= summer->heaviest.items[index]) {
    summer->heaviest.items[index] = query->on_paths->inclusive[node];
    sum->edge = paths_edge(paths, node);
  }
  const TimeSum *time = summer->times.all.count ? times_find(&summer->times, sum->callee, node) : NULL;
  if (!time) return;
  sum->is_timed = true;
  sum->time_ns += is_nested ? 0 : time->time_ns;
  sum->self_time_ns += time->self_time_ns;
}

static bool is_wanted(const bool *functions, const PathEdge *edge) {
  return !functions || (edge->callee != PROFILE_NONE && functions[edge->callee]);
}

static bool is_empty(const Query *query, const CallSum *sum) {
  for (size_t i = 0; i < query->metrics.count; i++)
    if (sum->inclusive[i]) return false;
  return !sum->calls && !sum->is_timed;
}

// The calls and instructions of shortened paths go back from the marker to their real callers.
static void correct(Summer *summer) {
  const Query *query = summer->query;
  const PathEdge *edges = query->selection.paths.edges.items;
  VECTOR_EACH(correction, &query->selection.corrections.all) {
    const PathEdge *outer = &edges[correction->outer];
    if (!correction->outer || !is_wanted(summer->choice.callees, &edges[correction->edge]) ||
        !is_wanted(summer->choice.callers, outer))
      continue;
    size_t index = find_sum(summer, frame_of_callee(query->profile, outer), correction->edge);
    CallSum *sum = &summer->sums.all.items[index];
    sum->calls += correction->calls;
    sum->nested_calls += correction->nested_calls;
    for (size_t i = 0; i < query->metrics.count; i++) {
      if (!query->metrics.items[i].is_instructions) continue;
      sum->own[i] += correction->instructions;
      sum->inclusive[i] += correction->inclusive;
    }
  }
  size_t kept = 0;
  VECTOR_EACH(sum, &summer->sums.all) if (!is_empty(query, sum)) summer->sums.all.items[kept++] = *sum;
  summer->sums.all.count = kept;
}

CallSums call_sums_make(const Query *query, CallChoice choice) {
  const Profile *profile = query->profile;
  const Paths *paths = &query->selection.paths;
  Summer summer = {query, choice, .last = memory_zeroed(paths->edges.count, sizeof(LastSum))};
  VECTOR_RESERVE(&summer.sums.all, 1);
  VECTOR_RESERVE(&summer.heaviest, 1);
  if (choice.with_times) summer.times = times_sum(profile, &query->selection, TIMER_PATH);
  for (uint32_t index = 1; index < paths->nodes.count; index++) {
    const PathNode *node = &paths->nodes.items[index];
    const PathEdge *edge = paths_edge(paths, index);
    if (query->metrics.items->is_instructions && !query_reaches(query, index) && !paths->calls[index]) {
      index = node->end - 1;  // nothing ran there
      continue;
    }
    if (!node->parent || !is_wanted(choice.callees, edge)) continue;
    const PathEdge *outer = paths_edge(paths, node->parent);
    if (is_wanted(choice.callers, outer) &&
        (query_reaches(query, index) || (paths->calls[index] && query->selection.nodes[index])))
      add_node(&summer, index, frame_of_callee(profile, outer), node->is_nested);
  }
  const Selection *selection = &query->selection;
  if (!selection->focused && !selection->ignored && !selection->own_code && selection->corrections.all.count)
    correct(&summer);
  free(summer.last);
  map_free(&summer.numbers);
  VECTOR_FREE(&summer.heaviest);
  times_free_sums(&summer.times);
  return summer.sums;
}

void call_sums_free(CallSums *sums) {
  VECTOR_FREE(&sums->all);
  arena_free(&sums->arena);
}
