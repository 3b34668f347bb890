// Joins the parts of the measure to the engine's events.
#include "measure/heap/heap.h"

#include <stdlib.h>

#include "base/memory.h"
#include "engine/cache/flush.h"
#include "engine/calls/shadow.h"
#include "engine/process.h"
#include "measure/heap/allocators.h"
#include "measure/heap/calls.h"
#include "measure/heap/leaks.h"
#include "measure/heap/mappings.h"
#include "measure/heap/roots.h"

const HeapObserver *heap_observer;
HeapSharing heap_sharing = {.forks = 1};

static void thread_cloned(Thread *child, Thread *parent) {
  heap_calls_settle(parent);
  heap_sharing.is_shared = true;
  child->heap = memory_zeroed(1, sizeof(ThreadHeap));
}

static void note_if_unfollowed(const Thread *thread) {
  if (!thread->process->record) raw.header->has_unfollowed_heaps = true;
}

static void thread_started(Thread *thread) {
  note_if_unfollowed(thread);
  if (!thread->heap) thread->heap = memory_zeroed(1, sizeof(ThreadHeap));
  if (!level_record()) level_begin(thread, allocators_are_found());
  if (thread->clone_flags) roots_revive_thread(thread);
}

static void thread_lost(Thread *thread) {
  free(thread->heap);
  thread->heap = NULL;
}

static void thread_ended(Thread *thread) {
  ThreadHeap *heap = thread->heap;
  if (heap && heap->sampler.most_bytes) level_sample(&heap->sampler);
  if (!thread->process->shares_memory) roots_bury_thread(thread);
  thread_lost(thread);
}

static void thread_forked(Thread *thread) {
  ThreadHeap *heap = thread->heap;
  heap_sharing = (HeapSharing){.forks = heap_sharing.forks + 1};
  heap_calls_settle(thread);
  *heap = (ThreadHeap){.at_exit = heap->at_exit};
  level_begin(thread, allocators_are_found());
  note_if_unfollowed(thread);
}

// A child of vfork has no heap of its own.
static bool can_scan(const Thread *thread) {
  return !thread->process->shares_memory && thread->record && level_record()->scan != RAW_SCAN_AT_END;
}

static void scan(Thread *thread, Parting parting) {
  cache_halt_others(thread);
  heap_calls_stop();
  heap_calls_settle(thread);
  level_record()->scan = RAW_SCAN_NONE;
  if (leaks_scan(thread, parting)) level_record()->scan = parting == PARTING_EXEC ? RAW_SCAN_AT_EXEC : RAW_SCAN_AT_END;
  level_sample(&((ThreadHeap *)thread->heap)->sampler);
}

static void process_ending(Thread *thread, bool exits) {
  if (can_scan(thread)) scan(thread, exits ? PARTING_EXIT : PARTING_SIGNAL);
}

// If the call fails, the program goes on as if there had been no scan.
static void process_execing(Thread *thread) {
  if (!can_scan(thread)) return;
  scan(thread, PARTING_EXEC);
  heap_calls_resume();
}

// A library like jemalloc also maps memory as it starts, and in threads of its own. Then the system call's wrapper is
// at least two calls deep in it, as it is not where the library only stands in for mmap.
static bool works_for_allocator(Thread *thread) {
  if (heap_calls_are_open(thread)) return true;
  const PathState *state = path_state(thread);
  NodeOffset node = state->top->node;
  for (int callers = 0; callers < 2; callers++) {
    node = tree_parent(state->tree, node);
    if (!node || !allocators_fill_mapping(spot_of(tree_node(state->tree, node)->callee)->mapping)) return false;
  }
  return true;
}

static void memory_mapped(Thread *thread, TargetAddress start, size_t size) {
  heap_calls_note_mapping(thread, start);
  mappings_add(start, start + size, works_for_allocator(thread));
}

static void memory_unmapped(Thread *thread, TargetAddress start, size_t size) {
  (void)thread;
  mappings_remove(start, start + size);
}

const Measure *heap_measure(void) {
  static const Measure measure = {.thread_cloned = thread_cloned,
                                  .thread_started = thread_started,
                                  .thread_lost = thread_lost,
                                  .thread_forked = thread_forked,
                                  .thread_ended = thread_ended,
                                  .code_inherited = allocators_take_up,
                                  .tree_renewed = heap_calls_move,
                                  .process_ending = process_ending,
                                  .process_execing = process_execing,
                                  .memory_mapped = memory_mapped,
                                  .memory_unmapped = memory_unmapped};
  watchers_add(&HEAP_WATCHER);
  return &measure;
}
