// Numbers the objects, and implements the part of census/tool.h that deals in them.
#include "measure/access/objects.h"

#include <string.h>

#include "engine/process.h"
#include "measure/access/disarming.h"
#include "measure/access/readers.h"
#include "raw/tools.h"

ObjectMap *object_map;
static VECTOR(Object) objects;

void objects_start(void) {
  object_map = object_map_new();
  objects_new((Object){.kind = CENSUS_UNKNOWN});
}

CensusObject objects_new(Object object) {
  VECTOR_PUSH(&objects, object);
  return (CensusObject)objects.count - 1;
}

CensusBounds objects_bounds(CensusObject object, TargetAddress start, TargetAddress end) {
  const Object *known = &objects.items[object];
  return (CensusBounds){sizeof(CensusBounds), object, known->kind, start, end, known->name, known->allocation};
}

static CensusObject heap_object(TreePaths *paths, const HeapPath *path) {
  static Map by_allocation;
  NodeOffset node = path->tree == paths->tree->generation.tree ? tree_numbered(paths->tree, path->node) : 0;
  CensusContext allocation = node ? contexts_entry(paths, node) : 0;
  CensusObject object = (CensusObject)map_get(&by_allocation, allocation);
  if (object) return object;
  object = objects_new((Object){CENSUS_HEAP, .tree = path->tree, .node = path->node, .allocation = allocation});
  if (allocation) map_put(&by_allocation, allocation, object);
  return object;
}

CensusBounds objects_describe_block(TreePaths *paths, const HeapBlock *block) {
  HeapPath *path = block->path;
  if (!path->observed) path->observed = (void *)(uintptr_t)heap_object(paths, path);
  return objects_bounds((CensusObject)(uintptr_t)path->observed, block->address, block->address + block->size);
}

void objects_add(const CensusBounds *bounds) {
  readers_stop();
  disarming_all();
  object_map_add(object_map, bounds->start, bounds->end, bounds->object);
}

void objects_remove(const CensusBounds *bounds) {
  readers_stop();
  disarming_all();
  object_map_remove(object_map, bounds->start, bounds->end, bounds->object);
}

__attribute__((noinline)) static void write_record(Object *object) {
  const char *name = object->name ? object->name : "", *module = object->module ? object->module : "";
  size_t size = sizeof(RawObject) + strlen(name) + strlen(module) + 2;
  RawObject *record = raw_writer_reserve(&raw, RAW_OBJECT, size);
  object->record = raw_writer_new_id(&raw);
  *record = (RawObject){record->record, object->record, object->kind,    object->tree,
                        object->node,   object->thread, object->address, object->size};
  stpcpy(stpcpy(record->strings, name) + 1, module);
  raw_writer_publish(&raw, &record->record, size);
}

uint32_t objects_record(CensusObject object) {
  if (object >= objects.count) return 0;
  if (!objects.items[object].record) write_record(&objects.items[object]);
  return objects.items[object].record;
}

static const ObjectRange *range_at(uint64_t address) {
  static const ObjectRange nowhere;
  if (!object_map) {
    census_warn("it asks for objects without CENSUS_OBJECTS in `wants`, so it finds none");
    return &nowhere;
  }
  const ObjectRange *range = object_map_guess(object_map, address, 1);
  return range ? range : object_map_find(object_map, address);
}

CensusObject census_object_at(uint64_t address) { return range_at(address)->object; }

bool census_bounds_at(uint64_t address, CensusBounds *bounds) {
  const ObjectRange *range = range_at(address);
  *bounds =
      range->object ? objects_bounds(range->object, range->start, range->end) : (CensusBounds){.size = sizeof *bounds};
  return range->object;
}
