// What another measure may hear of the heap.
#pragma once

#include "engine/calls/tree.h"
#include "engine/thread.h"

// A call path that allocates, in one thread. It lasts as long as the address space, and a forked child inherits it.
typedef struct {
  uint32_t tree;   // the id of the allocating thread's tree
  uint32_t node;   // the number of the allocator's own node there
  void *observed;  // the observer's, at first NULL
} HeapPath;

typedef struct {
  TargetAddress address;
  uint64_t size;  // as requested
  HeapPath *path;
} HeapBlock;

// Both run in the thread that called the allocator, perhaps in a callout and with no lock: see engine/callout.h.
// Only the outermost call is told of, so `operator new` is one event. The blocks of an --allocator may lie within
// another block. realloc frees as it is entered and allocates as it returns; if it fails, the old block comes back.
typedef struct {
  void (*allocated)(Thread *thread, const HeapBlock *block);  // as the allocator returns
  void (*freed)(Thread *thread, const HeapBlock *block);      // before the allocator runs
} HeapObserver;

// Set it before the program starts, or leave it NULL.
extern const HeapObserver *heap_observer;
