// How a comparison names a cost: a metric, for what is a thing's own, or inclusive_METRIC with all that it calls.
#pragma once

#include "query/metric.h"

typedef struct {
  const char *metric;
  bool is_inclusive;
  const char *keys[2];  // as in JSON: of the own cost, and of the inclusive one
} CostName;

typedef VECTOR(CostName) CostNames;

// The second is plain `inclusive`.
extern const CostName own_instructions, inclusive_instructions;

// Any name will do, since a plug-in may have it. The texts are kept in the arena.
CostName cost_name_parse(const char *text, Arena *arena);
// Adds the names of --metric, unless the list is NULL. The caller frees the vector.
bool cost_names_parse(const char *list, CostNames *names, Arena *arena, Error *err);
// Says that no metric has the name, and which are nearest.
bool cost_name_refuse(CostName name, const Metrics *others, Error *err);

static inline const char *cost_key(CostName name) { return name.keys[name.is_inclusive]; }
static inline CostName cost_name_own(CostName name) {
  name.is_inclusive = false;
  return name;
}
