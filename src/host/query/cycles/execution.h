// What the instructions themselves cost, worked out from the bytes and the counts of the blocks.
//
// A block costs the sum of its instructions, and a little for its longest chain. A loop also waits where the chain that
// it carries from lap to lap is longer than that sum. Each scope is taken by itself, so the costs of scopes add up.
#pragma once

#include "query/query.h"

typedef struct Execution Execution;

// The provider of those cycles.
EntryCounter execution_count;
// Whether the instruction is a load that feeds its own address in a loop, so that its misses cannot overlap.
bool execution_is_chained(Query *query, uint32_t scope, uint32_t block, uint64_t address);
