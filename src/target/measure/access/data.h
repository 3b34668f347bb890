// --data: charges each access to its object, and to the call path that made it. All of this needs the engine lock.
#pragma once

#include "engine/process.h"
#include "measure/access/stream_state.h"

static inline bool data_is_on(void) { return run.plan.data; }

void data_start(void);
void data_take(Traffic *traffic, TreePaths *paths, const Record *start, const Record *end);
// Leaves the tallies as they are.
void data_free(Traffic *traffic);
