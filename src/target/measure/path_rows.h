// A thread's rows of blocks per call path (see raw/stretches.h), and the hash table that finds them.
#pragma once

#include "engine/thread.h"
#include "raw/stretches.h"

// A row's distance from GS. 0 stands for none, and reads as a row that matches nothing.
typedef int64_t RowOffset;

// At THREAD_PATH_BLOCKS. Inserted code looks only at the first row of a chain.
typedef struct {
  RowOffset current;  // that of the group which is running
  uint32_t mask;      // for a chain's distance in bytes
  RowOffset chains[];
} RowIndex;

typedef struct {
  uint32_t id, count;
} Group;

// A row's chain is at its node plus this, with the mask. So the nodes of one caller stay close together.
static inline uint32_t rows_hash(Group group) { return group.id * 0x9e3779b1U >> 8; }

// The running node's row, made if need be. Any other row may be gone after this. Safe in a callout.
RawRow *rows_find(Thread *thread, Group group);

// The rest needs the engine lock.

void rows_open(Thread *thread);
// Hands all the rows over to the importer.
void rows_pack(Thread *thread);
void rows_close(Thread *thread);
// In a child of fork, where the rows are still the parent's: for each other thread, and for the one that goes on.
void rows_drop(Thread *thread);
void rows_inherit(Thread *thread);
