// --data: charges each access to its object, and to the call path that made it.
#pragma once

#include "engine/process.h"
#include "measure/access/stream_state.h"

static inline bool data_is_on(void) { return run.plan.data; }

// Charges records, and returns the first that it did not. Without the engine lock the thread must be a reader, and
// stops once some wait for a new account. With it, all are charged, those too.
const Record *data_take(Stream *stream, const Record *start, const Record *end, bool has_lock);

// The rest needs the engine lock.

void data_start(void);
// Takes back the accesses of a charged cluster from this instruction on.
void data_take_back(Stream *stream, const Record *record, TargetAddress instruction);
// Leaves the tallies as they are.
void data_free(Traffic *traffic);
