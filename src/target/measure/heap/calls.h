// Turns the calls of allocators into blocks that come and go. Safe in a callout.
#pragma once

#include "engine/calls/watchers.h"
#include "measure/heap/blocks.h"
#include "measure/heap/sites.h"

enum { MAX_OPEN_CALLS = 8 };

// A call of an allocator that may still be under way.
typedef struct {
  const RawAllocator *allocator;
  size_t depth;       // of its frame
  TargetAddress rsp;  // of its return address
  bool is_inner;      // another allocator made the call

  // The rest is for one that allocates.
  NodeOffset node;
  uint64_t size;
  TargetAddress out, old_address;
  TargetAddress owner;  // the heap that it uses, or 0: see owners.h
  FoundBlocks old;
  TargetAddress mapped;  // the memory that it mapped last, or 0
  RawHeapCall *kept;     // or NULL
} OpenCall;

// In Thread.heap. A zeroed one is ready.
typedef struct {
  size_t open_count;
  TargetAddress latest, latest_inner;  // the blocks that it allocated last
  TargetAddress unlisted_address;      // or 0: see list_later
  KnownBlock unlisted;
  TargetAddress default_owner;
  Sampler sampler;
  HeapRoom room;
  OpenCall open[MAX_OPEN_CALLS];
  Registers at_exit;  // when it called exit(3); or zeroed
  Registers at_exec;  // the same for its outermost call of execvp(3) or the like, which may have returned
  size_t exec_depth;  // of that call's frame
} ThreadHeap;

// Its answer for a function is a reference to the RawAllocator.
extern const Watcher HEAP_WATCHER;
// As Measure.tree_renewed.
void heap_calls_move(Thread *thread, const Map *moved);

// Completes the table of blocks, for a scan or for another thread.
void heap_calls_settle(Thread *thread);
bool heap_calls_are_open(Thread *thread);
void heap_calls_note_mapping(Thread *thread, TargetAddress start);
// How many bytes the call is moving from its old block, which has left the table, to a new one that is not yet there.
// The thread may be another, if that is halted.
uint64_t heap_call_moving_bytes(Thread *thread, const OpenCall *call);
bool heap_calls_are_in_exec(Thread *thread);
// Nothing changes until they are resumed. Other threads wait at their next call until the engine lock is free.
void heap_calls_stop(void);
void heap_calls_resume(void);
