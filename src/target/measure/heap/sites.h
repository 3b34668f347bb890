// The figures of each call path that reaches an allocator, and the calls that are kept. Safe in a callout.
#pragma once

#include "measure/heap/level.h"
#include "measure/heap/observer.h"
#include "measure/heap/spin.h"

typedef struct {
  HeapPath path;
  RawHeapSite *figures;
  uint32_t forks;  // as in HeapSharing, if it is this process's and is counted
  SpinLock lock;   // any thread may free its blocks
  bool holds_no_pointers, is_never_lost;
} HeapSite;

// Room in the raw file for one thread's tree. A zeroed one is ready.
typedef struct {
  struct ItemRoom {
    uint8_t *next, *end;
    uint32_t batch;  // how many items it last took
  } of[RAW_HEAP_ITEM_KINDS];
  uint32_t calls_left;  // of its part of the run's limit
  bool is_capped;
} HeapRoom;

// False for the sites of a parent process, and for those outside the counted regions.
static inline bool site_is_counted(const HeapSite *site) { return site->forks == heap_sharing.forks; }

HeapSite *sites_find(Thread *thread, HeapRoom *room, NodeOffset node, const RawAllocator *allocator);

void site_allocate(HeapSite *site, Sampler *sampler, uint64_t size);
void site_release(HeapSite *site, Sampler *sampler, uint64_t size, bool is_temporary);
// `origin` is the site of the block that was freed before, or NULL.
void site_note_bad_free(HeapSite *site, unsigned kind, TargetAddress address, const HeapSite *origin);

// An unused item, or NULL past the run's limit.
RawHeapCall *sites_new_call(Thread *thread, HeapRoom *room);
