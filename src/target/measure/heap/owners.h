// Which blocks came from each of mimalloc's heaps, since mi_heap_destroy frees them all. Safe in a callout.
#pragma once

#include "measure/heap/blocks.h"

// The caller sets the block's `is_owned`.
void owners_add(Thread *thread, TargetAddress heap, TargetAddress block);
// Forgets the heap. With a visitor, first frees and visits those of its blocks that are still live.
void owners_end(Thread *thread, TargetAddress heap, BlockVisitor *visit);
