// Packs and unpacks contexts and their charges, and lays a metric over the call paths.
#include "profile/contexts.h"

#include <string.h>

#include "base/map.h"
#include "profile/packed.h"

// An index that may be PROFILE_NONE is stored as an id, which is one more.
static bool unpack_index(Unpacker *unpacker, size_t limit, bool optional, uint32_t *index) {
  uint64_t id = unpack_number(unpacker);
  *index = (uint32_t)(id - 1);
  return id ? id <= limit : optional;
}

static bool unpack_contexts(const Profile *profile, const Paths *paths, Contexts *contexts) {
  Unpacker unpacker = unpack(profile->contexts.items->contexts);
  while (!unpack_done(&unpacker)) {
    Context context = {.handle = (uint32_t)unpack_number(&unpacker)};
    if (!unpack_index(&unpacker, profile->scopes.count, false, &context.scope)) return false;
    uint64_t node = unpack_number(&unpacker);
    if (!node || node >= paths->nodes.count) return false;
    context.node = (uint32_t)node;
    if (!unpack_index(&unpacker, profile->functions.count, true, &context.function)) return false;
    context.address = unpack_difference(&unpacker);
    if (context.function != PROFILE_NONE) context.address += profile->functions.items[context.function].address;
    VECTOR_PUSH(&contexts->all, context);
  }
  return !unpacker.failed;
}

static bool unpack_charges(const Profile *profile, Contexts *contexts) {
  Unpacker unpacker = unpack(profile->contexts.items->charges);
  while (!unpack_done(&unpacker)) {
    Charge charge;
    if (!unpack_index(&unpacker, profile->metrics.count, false, &charge.metric) ||
        !unpack_index(&unpacker, contexts->all.count, false, &charge.context) ||
        !unpack_index(&unpacker, contexts->all.count, true, &charge.other) ||
        !unpack_index(&unpacker, profile->objects.count, true, &charge.object))
      return false;
    charge.detail = unpack_number(&unpacker);
    charge.amount = unpack_number(&unpacker);
    VECTOR_PUSH(&contexts->charges, charge);
  }
  return !unpacker.failed;
}

bool contexts_open(const Profile *profile, const Paths *paths, Contexts *contexts, Error *err) {
  *contexts = (Contexts){0};
  bool sound =
      !profile->contexts.count || (unpack_contexts(profile, paths, contexts) && unpack_charges(profile, contexts));
  VECTOR_EACH(object, &profile->objects) sound &= !object->node || object->node < paths->nodes.count;
  return sound || error_set(err, "the profile is damaged: its contexts are malformed");
}

void contexts_free(Contexts *contexts) {
  VECTOR_FREE(&contexts->all);
  VECTOR_FREE(&contexts->charges);
}

static void add_to_total(ProfileMetric *metric, uint64_t amount) {
  if (metric->kind == METRIC_WHOLE)
    metric->total = amount > metric->total ? amount : metric->total;
  else
    metric->total += amount;
}

void contexts_store(Profile *profile, const Contexts *contexts) {
  Packer places = {0}, charges = {0};
  VECTOR_EACH(context, &contexts->all) {
    const uint32_t numbers[] = {context->handle, context->scope + 1, context->node, context->function + 1};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) pack_number(&places, numbers[i]);
    uint64_t base = context->function == PROFILE_NONE ? 0 : profile->functions.items[context->function].address;
    pack_difference(&places, context->address - base);
  }
  VECTOR_EACH(metric, &profile->metrics) metric->total = 0;
  VECTOR_EACH(charge, &contexts->charges) {
    const uint32_t ids[] = {charge->metric + 1, charge->context + 1, charge->other + 1, charge->object + 1};
    for (size_t i = 0; i < COUNT_OF(ids); i++) pack_number(&charges, ids[i]);
    pack_number(&charges, charge->detail);
    pack_number(&charges, charge->amount);
    add_to_total(&profile->metrics.items[charge->metric], charge->amount);
  }
  profile->contexts.count = 0;
  if (!contexts->all.count) return;
  VECTOR_PUSH(&profile->contexts,
              (ProfileContexts){packer_keep(&places, &profile->arena), packer_keep(&charges, &profile->arena)});
}

static bool is_named(const ProfileMetric *metric, const char *name) {
  size_t length = strlen(metric->tool);
  bool has_tool = strncmp(name, metric->tool, length) == 0 && name[length] == ':';
  return strcmp(has_tool ? name + length + 1 : name, metric->name) == 0;
}

uint32_t profile_find_metric(const Profile *profile, const char *name, Error *err) {
  uint32_t found = PROFILE_NONE, matches = 0;
  for (uint32_t i = 0; i < profile->metrics.count; i++)
    if (is_named(&profile->metrics.items[i], name) && !matches++) found = i;
  if (matches == 1) return found;
  if (!profile->metrics.count) {
    error_set(err, "this profile has no metric '%s'; metrics come from `census record --heap`, `--data` or `--tool`",
              name);
    return PROFILE_NONE;
  }
  error_set(err, matches ? "several tools have the metric '%s'; use" : "this profile has no metric '%s'; it has", name);
  VECTOR_EACH(metric, &profile->metrics) {
    error_append(err, "%s %s%s%s", metric == profile->metrics.items ? "" : ",", matches ? metric->tool : "",
                 matches ? ":" : "", metric->name);
  }
  return PROFILE_NONE;
}

void contexts_charge_paths(const Profile *profile, const Contexts *contexts, uint32_t metric, const bool *scopes,
                           Paths *paths) {
  bool is_whole = profile->metrics.items[metric].kind == METRIC_WHOLE;
  Map largest = {0};  // by scope and node
  for (size_t node = 0; node < paths->nodes.count; node++) paths->costs[node].instructions = 0;
  VECTOR_EACH(charge, &contexts->charges) {
    const Context *context = &contexts->all.items[charge->context];
    if (charge->metric != metric || (scopes && !scopes[context->scope])) continue;
    uint64_t key = (uint64_t)context->scope << 32 | context->node, had = is_whole ? map_get(&largest, key) : 0;
    if (charge->amount <= had) continue;
    if (is_whole) map_put(&largest, key, charge->amount);
    paths->costs[context->node].instructions += charge->amount - had;
  }
  map_free(&largest);
  if (!is_whole) paths_sum_inclusive(paths);
  for (size_t node = 0; is_whole && node < paths->nodes.count; node++)
    paths->costs[node].inclusive = paths->costs[node].instructions;
  if (is_whole) paths->costs[0].inclusive = profile->metrics.items[metric].total;
}
