// Says which generations of call trees can be merged while the program runs.
#pragma once

#include "import/paths/trees.h"
#include "import/tasks.h"

// A zeroed one is empty.
typedef struct {
  size_t seen;               // of the generations
  Map latest;                // by tree: the index of its latest generation, plus one
  VECTOR(uint32_t) waiting;  // the generations that may still change
  VECTOR(uint32_t) ready;
  size_t taken, cells;  // of those
  uint32_t growing;     // the index of the one that is read ahead, plus one
} Backlog;

// One that has not been given before, or NULL. A small run gets none, so that its paths keep the order of its threads.
Generation *backlog_next(Backlog *backlog, Trees *trees, const Tasks *tasks);
// A large one that still grows, or NULL. It stays the same until it is merged.
Generation *backlog_growing(Backlog *backlog, Trees *trees);
void backlog_free(Backlog *backlog);
