// What plug-ins and --data recorded: metrics, objects, contexts and charges.
#pragma once

#include "import/names/functions.h"
#include "import/paths/trees.h"
#include "import/tasks.h"
#include "raw/tools.h"

typedef struct {
  uint32_t id, tree, node;
  bool is_stored;
  Location location;
} DraftContext;

typedef struct {
  uint64_t offset;
  uint32_t size;
} MetricPart;

// A zeroed one is empty.
typedef struct {
  VECTOR(MetricPart) metrics, charges;  // which are read at the end, since they change
  VECTOR(DraftContext) contexts;
  VECTOR(const RawObject *) objects;
  Arena arena;
} Metrics;

// Takes any of the records of raw/tools.h.
void metrics_add(Metrics *metrics, Spaces *spaces, uint32_t log, uint64_t offset, const RawRecord *record);
// The call paths must have been exported.
void metrics_export(const Metrics *metrics, const Trees *trees, const Tasks *tasks, Functions *functions);
void metrics_free(Metrics *metrics);
