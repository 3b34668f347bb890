// Metrics and the amounts charged to them, which are kept in the raw file. All of this needs the engine lock.
#pragma once

#include "census/tool.h"
#include "measure/access/stream_state.h"

typedef struct {
  uint32_t context, other;  // the ids of RawContexts, or 0
  CensusMetric metric;
  uint32_t object;  // the id of a RawObject, or 0
  uint64_t detail;
} ChargeKey;

// Returns 0 if there are too many.
CensusMetric charges_define(const char *tool, const CensusMetricInfo *info);
// For ChargeKey.context. What is charged to no context goes to the place where the running thread began.
uint32_t charges_record_context(CensusContext context);
// For a caller with a table of its own: where a new charge's amount is kept. It and the room are good until the
// process forks.
uint64_t *charges_new(ChargeRoom *room, ChargeKey key);
// As census_add_finding, but memory of no known object is one too.
void charges_add_to_object(const CensusFinding *finding, uint64_t amount);
// Between these, what plug-ins add may be a little late.
void charges_begin_batch(void);
void charges_end_batch(void);
// In a child of fork: what has been charged stays the parent's.
void charges_restart(void);
