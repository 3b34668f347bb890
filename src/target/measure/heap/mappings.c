// Keeps two sets of ranges.
#include "measure/heap/mappings.h"
#include "measure/heap/freed.h"

static Ranges of_allocators, unmapped;

void mappings_add(TargetAddress start, TargetAddress end, bool is_allocators) {
  (is_allocators ? ranges_add : ranges_remove)(&of_allocators, (AddressRange){start, end});
}

void mappings_remove(TargetAddress start, TargetAddress end) {
  ranges_remove(&of_allocators, (AddressRange){start, end});
  ranges_add(&unmapped, (AddressRange){start, end});
}

void mappings_note_freed(AddressRange block, bool is_carved) {
  if (is_carved || !ranges_hold(&of_allocators, block)) freed_add(block);
}

const Ranges *mappings_of_allocators(void) { return &of_allocators; }

bool mappings_was_unmapped(TargetAddress address) {
  return ranges_overlap(&unmapped, (AddressRange){address, address + 1});
}
