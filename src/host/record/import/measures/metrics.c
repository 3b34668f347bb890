// Turns ids into the profile's indexes. Each process has metrics and objects of its own, and equal ones become one.
#include "import/measures/metrics.h"

#include <sys/param.h>

#include "profile/contexts.h"

// Each map goes from an id of the raw file to an index plus one.
typedef struct {
  Profile *profile;
  const Tasks *tasks;
  const Trees *trees;
  Contexts result;
  Map metrics, contexts, objects;
  Map equal_objects;      // the same, from a hash
  VECTOR(uint64_t) room;  // by metric: how much more its total can take
} Export;

void metrics_add(Metrics *metrics, Spaces *spaces, uint32_t log, uint64_t offset, const RawRecord *record) {
  if (record->type == RAW_METRIC) VECTOR_PUSH(&metrics->metrics, (MetricPart){offset, record->size});
  if (record->type == RAW_CHARGES) VECTOR_PUSH(&metrics->charges, (MetricPart){offset, record->size});
  if (record->type == RAW_OBJECT) VECTOR_PUSH(&metrics->objects, arena_copy(&metrics->arena, record, record->size));
  if (record->type != RAW_CONTEXT) return;
  const RawContext *raw = (const RawContext *)record;
  DraftContext context = {raw->id, raw->tree, raw->node, .is_stored = raw->is_stored != 0};
  spaces_locate(spaces, log, raw->mapping, raw->address, &context.location);
  VECTOR_PUSH(&metrics->contexts, context);
}

static uint32_t index_of(const Map *map, uint32_t id) { return (uint32_t)map_get(map, id) - 1; }

// NULL if it is empty.
static const char *keep_text(Profile *profile, const char *text) {
  return *text ? arena_string(&profile->arena, text) : NULL;
}

static const char *ended(char text[RAW_METRIC_TEXT_BYTES]) {
  text[RAW_METRIC_TEXT_BYTES - 1] = 0;
  return text;
}

static void export_metric(Export *export, RawMetric *raw) {
  Profile *profile = export->profile;
  if (!*ended(raw->tool) || !*ended(raw->name) || raw->kind > METRIC_FINDING) return;
  size_t index = 0;
  while (index < profile->metrics.count && (strcmp(profile->metrics.items[index].tool, raw->tool) != 0 ||
                                            strcmp(profile->metrics.items[index].name, raw->name) != 0))
    index++;
  if (index == profile->metrics.count) {
    VECTOR_PUSH(
        &profile->metrics,
        (ProfileMetric){keep_text(profile, raw->tool), keep_text(profile, raw->name), raw->kind,
                        keep_text(profile, ended(raw->unit)), keep_text(profile, ended(raw->role)),
                        keep_text(profile, ended(raw->other_role)), .detail = keep_text(profile, ended(raw->detail))});
    VECTOR_PUSH(&export->room, PROFILE_MAX_COUNT);
  }
  uint64_t *whole = &profile->metrics.items[index].whole;
  *whole += MIN(raw->whole, PROFILE_MAX_COUNT - *whole);
  map_put(&export->metrics, raw->id, index + 1);
}

static void export_context(Export *export, Functions *functions, const DraftContext *draft) {
  NodePlace place = trees_find_place(export->trees, draft->tree, draft->node);
  if (place.scope == PROFILE_NONE || !place.node) return;
  Context context = {draft->is_stored ? draft->id : 0, place.scope, .node = place.node};
  context.function = functions_find_exported(functions, draft->location, &context.address);
  if (context.function == PROFILE_NONE) context.address = draft->location.position;
  uint32_t known = index_of(&export->contexts, draft->id);  // it is recorded again when it is stored
  if (known < export->result.all.count) {
    export->result.all.items[known] = context;
    return;
  }
  VECTOR_PUSH(&export->result.all, context);
  map_put(&export->contexts, draft->id, export->result.all.count);
}

static void export_object(Export *export, const RawObject *raw) {
  Profile *profile = export->profile;
  ProfileObject object = {raw->kind <= OBJECT_STACK ? raw->kind : OBJECT_UNKNOWN, .thread = PROFILE_NONE};
  const char *name = raw->strings, *module = name + strlen(name) + 1;
  if (raw->kind == OBJECT_HEAP) object.node = trees_find_place(export->trees, raw->tree, raw->node).node;
  if (raw->kind == OBJECT_STACK) object.thread = index_of(&export->tasks->thread_numbers, (uint32_t)raw->thread);
  const uint64_t words[] = {object.kind,  object.node, object.thread,
                            raw->address, raw->size,   hash_bytes(name, strlen(name) + 1 + strlen(module))};
  uint64_t key = hash_bytes(words, sizeof words);
  if (!map_get(&export->equal_objects, key)) {
    object.name = keep_text(profile, name);
    object.module = keep_text(profile, module);
    object.address = raw->address;
    object.size = MIN(raw->size, PROFILE_MAX_COUNT);
    VECTOR_PUSH(&profile->objects, object);
    map_put(&export->equal_objects, key, profile->objects.count);
  }
  map_put(&export->objects, raw->id, map_get(&export->equal_objects, key));
}

// One whose context was in a region that was discarded goes with it.
static void export_charge(Export *export, const RawCharge *raw) {
  Charge charge = {index_of(&export->metrics, raw->metric), index_of(&export->contexts, raw->context),
                   raw->other ? index_of(&export->contexts, raw->other) : PROFILE_NONE,
                   raw->object ? index_of(&export->objects, raw->object) : PROFILE_NONE, .detail = raw->detail};
  if (charge.metric >= export->room.count || charge.context == PROFILE_NONE) return;
  charge.amount = MIN(raw->amount, export->room.items[charge.metric]);
  export->room.items[charge.metric] -= charge.amount;
  if (charge.amount) VECTOR_PUSH(&export->result.charges, charge);
}

static void export_charges(Export *export, const MetricPart *part) {
  RawCharges *record = memory_resize(NULL, part->size, 1);
  raw_reader_copy(export->tasks->reader, part->offset, record, part->size);
  for (size_t i = 0; i < (part->size - sizeof *record) / sizeof(RawCharge) && record->items[i].metric; i++)
    export_charge(export, &record->items[i]);
  free(record);
}

void metrics_export(const Metrics *metrics, const Trees *trees, const Tasks *tasks, Functions *functions) {
  Profile *profile = functions->sources.profile;
  if (!(metrics->metrics.count || metrics->contexts.count) || !profile_has_paths(profile)) return;
  Export export = {profile, tasks, .trees = trees};
  VECTOR_EACH(part, &metrics->metrics) {
    RawMetric raw;
    raw_reader_copy(tasks->reader, part->offset, &raw, sizeof raw);
    export_metric(&export, &raw);
  }
  VECTOR_EACH(context, &metrics->contexts) export_context(&export, functions, context);
  VECTOR_EACH(object, &metrics->objects) export_object(&export, *object);
  VECTOR_EACH(part, &metrics->charges) export_charges(&export, part);
  contexts_store(profile, &export.result);
  contexts_free(&export.result);
  map_free(&export.metrics);
  map_free(&export.contexts);
  map_free(&export.objects);
  map_free(&export.equal_objects);
  VECTOR_FREE(&export.room);
}

void metrics_free(Metrics *metrics) {
  VECTOR_FREE(&metrics->metrics);
  VECTOR_FREE(&metrics->charges);
  VECTOR_FREE(&metrics->contexts);
  VECTOR_FREE(&metrics->objects);
  arena_free(&metrics->arena);
}
