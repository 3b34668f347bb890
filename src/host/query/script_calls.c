// Charges each frame of a library to the innermost call that the user's code made on its path.
#include "query/script_calls.h"

#include "profile/runtimes.h"

static void add_metric(ScriptCalls *calls, Query *query, size_t metric) {
  const Paths *paths = query_paths(query);
  uint64_t *by_node = query_by_node(query, &query->metrics.items[metric]);
  VECTOR_RESERVE(&calls->values, query->metrics.count);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    uint32_t callee = paths_edge(paths, node)->callee, call = query_own_call(query, node);
    if (!by_node[node] || !call || (callee != PROFILE_NONE && query_ownership(query)->functions[callee])) continue;
    const PathEdge *edge = paths_edge(paths, call);
    if (!runtime_of_function(&query->profile->functions.items[edge->caller])) continue;
    if (!map_get(&calls->places, edge->site)) {
      map_put(&calls->places, edge->site, calls->values.count + 1);
      for (size_t i = 0; i < query->metrics.count; i++) VECTOR_PUSH(&calls->values, 0);
    }
    calls->values.items[map_get(&calls->places, edge->site) - 1 + metric] += by_node[node];
  }
  free(by_node);
}

ScriptCalls script_calls_find(Query *query) {
  ScriptCalls calls = {0};
  if (!profile_has_paths(query->profile) || !profile_has_scripts(query->profile)) return calls;
  for (size_t i = 0; i < query->metrics.count; i++)
    if (!metric_is_of_calls(&query->metrics.items[i])) add_metric(&calls, query, i);
  return calls;
}

void script_calls_add(const ScriptCalls *calls, const Query *query, uint32_t block, uint64_t address,
                      uint64_t *values) {
  const Profile *profile = query->profile;
  uint64_t place = map_get(&calls->places, address);
  const ProfileFunction *function = &profile->functions.items[profile->blocks.items[block].function];
  if (!place || profile_block_at(profile, function, address) != block) return;
  for (size_t i = 0; i < query->metrics.count; i++) values[i] += calls->values.items[place - 1 + i];
}

void script_calls_free(ScriptCalls *calls) {
  map_free(&calls->places);
  VECTOR_FREE(&calls->values);
}
