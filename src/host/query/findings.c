// Merges a profile's charges.
#include "query/findings.h"

#include <string.h>

#include "base/map.h"

// Pairs say more than footprints do, and those more than sums. --data has a view of its own.
static bool is_most_telling(const Profile *profile, const ProfileMetric *metric) {
  VECTOR_EACH(other, &profile->metrics) {
    if (other->kind > metric->kind && strcmp(other->tool, metric->tool) == 0) return false;
  }
  return strcmp(metric->tool, "data") != 0;
}

bool *findings_choose_metrics(const Profile *profile, const char *name, Error *err) {
  uint32_t named = name ? profile_find_metric(profile, name, err) : PROFILE_NONE;
  if (name && named == PROFILE_NONE) return NULL;
  bool *chosen = memory_zeroed(profile->metrics.count, sizeof *chosen), has_any = false;
  for (size_t i = 0; i < profile->metrics.count; i++)
    has_any |= chosen[i] = name ? i == named : is_most_telling(profile, &profile->metrics.items[i]);
  if (has_any) return chosen;
  free(chosen);
  error_set(err, "this profile has no findings; record with --tool, as in --tool dead-stores");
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

static void add_whole_calls(const Profile *profile, Selection *selection, const Contexts *contexts, uint32_t metric,
                            Findings *findings) {
  contexts_charge_paths(profile, contexts, metric, selection->scopes, &selection->paths);
  for (uint32_t node = 1; node < selection->paths.nodes.count; node++) {
    uint64_t amount = selection->paths.costs[node].inclusive;
    if (amount && is_chosen(profile, selection, node))
      VECTOR_PUSH(findings, (Finding){metric, PROFILE_NONE, .amount = amount,
                                      .context = {.node = node, .function = PROFILE_NONE}});
  }
}

static int by_falling_amount(const void *left_item, const void *right_item) {
  const Finding *left = left_item, *right = right_item;
  if (left->amount != right->amount) return left->amount > right->amount ? -1 : 1;
  return (left->context.node > right->context.node) - (left->context.node < right->context.node);
}

bool findings_sum(const Profile *profile, Selection *selection, const bool *metrics, Findings *findings, Error *err) {
  Contexts contexts = {0};
  bool done =
      selection_open_paths(profile, selection, err) && contexts_open(profile, &selection->paths, &contexts, err);
  if (done) {
    selection_filter_paths(selection);
    add_charges(profile, selection, &contexts, metrics, findings);
    for (uint32_t i = 0; i < profile->metrics.count; i++)
      if (metrics[i] && profile->metrics.items[i].kind == METRIC_WHOLE)
        add_whole_calls(profile, selection, &contexts, i, findings);
    VECTOR_SORT(findings, by_falling_amount);
  }
  contexts_free(&contexts);
  return done;
}
