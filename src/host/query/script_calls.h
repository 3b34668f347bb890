// What the runtime and other libraries did for each call in the user's scripts. A script's own code does little else.
#pragma once

#include "query/query.h"

// A zeroed one has no calls.
typedef struct {
  Map places;               // by a call's address: where its costs begin in `values`, plus one
  VECTOR(uint64_t) values;  // one for each of the query's metrics
} ScriptCalls;

ScriptCalls script_calls_find(Query *query);
// Adds those of the instruction in a block to `values`.
void script_calls_add(const ScriptCalls *calls, const Query *query, uint32_t block, uint64_t address, uint64_t *values);
void script_calls_free(ScriptCalls *calls);
