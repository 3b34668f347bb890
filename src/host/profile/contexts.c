// Packs and unpacks contexts and their charges.
#include "profile/contexts.h"

#include "base/packed.h"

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
