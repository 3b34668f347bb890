// What is inserted into each block to record its accesses.
//
// No register is held across the target's instructions. Instead, one group of inserted code works out the addresses of
// all the coming accesses whose registers are known by then. A stretch of groups shares one test for room and one
// commit, which its last group makes ahead of time. If the thread then leaves part-way, its cursor is corrected.
#pragma once

#include "engine/measure.h"
#include "measure/access/reach.h"

// It must come before any measure whose inserted code leaves the cache.
extern const Measure ACCESS_INSERTS;

// Needs the engine lock.
Step inserts_describe(Located source, uint32_t mapping);
