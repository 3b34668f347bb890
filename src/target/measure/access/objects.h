// Data objects: variables, stacks and the heap blocks of each call path. All of this needs the engine lock.
#pragma once

#include "base/object_map.h"
#include "measure/access/contexts.h"
#include "measure/heap/heap.h"

typedef struct {
  CensusObjectKind kind;
  uint32_t record;  // the id of its RawObject, or 0 until it needs one
  const char *name, *module;
  uint64_t address, size;  // of a variable, in its file
  uint32_t thread;         // of a stack: its id
  uint32_t tree, node;     // of heap blocks
  CensusContext allocation;
} Object;

// NULL unless something wants objects. Change it only by objects_add and objects_remove.
extern ObjectMap *object_map;

void objects_start(void);
// Its strings must never be freed.
CensusObject objects_new(Object object);
CensusBounds objects_bounds(CensusObject object, TargetAddress start, TargetAddress end);
CensusBounds objects_describe_block(TreePaths *paths, const HeapBlock *block);

void objects_add(const CensusBounds *bounds);
void objects_remove(const CensusBounds *bounds);

// The id of its RawObject, which is written if need be. The object 0 has one too.
uint32_t objects_record(CensusObject object);
