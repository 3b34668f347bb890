// What happens to an access that inserted code could not settle: the lower caches, the prefetcher, the TLB and faults.
#pragma once

#include "engine/callout.h"
#include "measure/cycles/core.h"

// Makes the last level, which the threads of an address space share. Needs the engine lock.
void hierarchy_start(void);

// An access whose address is known in advance.
typedef struct {
  Site site;
  TargetAddress address;
} FixedSite;

// For an access of inserted code. They take a reference to a FixedSite, and to a Site.
Callout hierarchy_use_fixed, hierarchy_use_computed;
// For an access of any size, between those of inserted code: each line takes a tick of the clock.
void hierarchy_sweep(Thread *thread, const Site *site, TargetAddress first, TargetAddress last);

void hierarchy_empty(Core *core);
// Removes from the thread's caches what has been unmapped.
void hierarchy_drop_pages(Core *core);
