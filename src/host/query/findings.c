// Merges a profile's charges.
#include "query/findings.h"

#include <string.h>

#include "base/map.h"

// Pairs say more than footprints do, and those more than sums. --data has a view of its own.
static bool is_most_telling(const Profile *profile, const ProfileMetric *metric) {
  VECTOR_EACH(other, &profile->metrics) {
    if (other->kind > metric->kind && strcmp(other->tool, metric->tool) == 0) return false;
  }
  return !metric_is_of_objects(metric);
}

bool *findings_choose_metrics(const Query *query, Error *err) {
  const Profile *profile = query->profile;
  bool *chosen = memory_zeroed(profile->metrics.count, sizeof *chosen), has_any = query->is_named;
  for (size_t i = 0; !query->is_named && i < profile->metrics.count; i++)
    has_any |= chosen[i] = is_most_telling(profile, &profile->metrics.items[i]);
  if (!has_any) error_set(err, "this profile has no findings; record with --tool, as in --tool dead-stores");
  VECTOR_EACH(metric, &query->metrics) {
    if (metric->described)
      chosen[metric->member] = true;
    else if (query->is_named)
      has_any = error_set(err, "findings are of a plug-in's metrics, and %s is not one", metric->name);
  }
  if (has_any) return chosen;
  free(chosen);
  return NULL;
}

// For each context, the index of the first that has its path and source line; without a line, its address.
static uint32_t *merge_contexts(const Profile *profile, const Contexts *contexts) {
  uint32_t *firsts = memory_zeroed(contexts->all.count, sizeof *firsts);
  Map numbers = {0};
  for (uint32_t i = 0; i < contexts->all.count; i++) {
    const Context *context = &contexts->all.items[i];
    const ProfileLine *line =
        context->function == PROFILE_NONE
            ? NULL
            : profile_line_at(profile, &profile->functions.items[context->function], context->address);
    const uint64_t parts[] = {context->node, line ? line->file : context->function,
                              line ? line->line : context->address, line ? line->inlined : UINT64_MAX};
    uint64_t key = hash_bytes(parts, sizeof parts), number = map_get(&numbers, key);
    if (!number) map_put(&numbers, key, number = i + 1);
    firsts[i] = (uint32_t)number - 1;
  }
  map_free(&numbers);
  return firsts;
}

static bool is_chosen(const Profile *profile, const Selection *selection, uint32_t node) {
  return selection->nodes[node] &&
         selection_shows_frame(profile, selection, paths_edge(&selection->paths, node)->callee);
}

static void add_charges(const Profile *profile, const Selection *selection, const Contexts *contexts,
                        const bool *metrics, Findings *findings) {
  const Context *all = contexts->all.items;
  uint32_t *firsts = merge_contexts(profile, contexts);
  Map numbers = {0};
  VECTOR_RESERVE(findings, 1);
  VECTOR_EACH(charge, &contexts->charges) {
    const Context *context = &all[charge->context];
    if (!metrics[charge->metric] || profile->metrics.items[charge->metric].kind == METRIC_WHOLE || !charge->amount ||
        !selection->scopes[context->scope] || !is_chosen(profile, selection, context->node))
      continue;
    bool is_pair = charge->other != PROFILE_NONE;
    const uint64_t parts[] = {charge->metric, charge->object, charge->detail, firsts[charge->context],
                              is_pair ? firsts[charge->other] : PROFILE_NONE};
    uint64_t key = hash_bytes(parts, sizeof parts), number = map_get(&numbers, key);
    if (!number) {
      VECTOR_PUSH(findings, (Finding){charge->metric, charge->object, charge->detail, 0, *context,
                                      is_pair ? all[charge->other] : (Context){0}});
      map_put(&numbers, key, number = findings->count);
    }
    findings->items[number - 1].amount += charge->amount;
  }
  map_free(&numbers);
  free(firsts);
}

static void add_whole_calls(Query *query, uint32_t index, Findings *findings) {
  Metric metric = metric_described(&query->profile->metrics.items[index], query->profile);
  uint64_t *amounts = query_by_node(query, &metric);
  for (uint32_t node = 1; node < query->selection.paths.nodes.count; node++)
    if (amounts[node] && is_chosen(query->profile, &query->selection, node))
      VECTOR_PUSH(findings, (Finding){index, PROFILE_NONE, .amount = amounts[node],
                                      .context = {.node = node, .function = PROFILE_NONE}});
  free(amounts);
}

static int by_falling_amount(const void *left_item, const void *right_item) {
  const Finding *left = left_item, *right = right_item;
  if (left->amount != right->amount) return left->amount > right->amount ? -1 : 1;
  return (left->context.node > right->context.node) - (left->context.node < right->context.node);
}

bool findings_sum(Query *query, const bool *metrics, Findings *findings, Error *err) {
  const Profile *profile = query->profile;
  const Contexts *contexts = query_contexts(query);
  selection_filter_paths(&query->selection);
  add_charges(profile, &query->selection, contexts, metrics, findings);
  for (uint32_t i = 0; i < profile->metrics.count; i++)
    if (metrics[i] && profile->metrics.items[i].kind == METRIC_WHOLE) add_whole_calls(query, i, findings);
  selection_shorten_paths(profile, &query->selection);
  VECTOR_SORT(findings, by_falling_amount);
  return query_is_sound(query, err);
}
