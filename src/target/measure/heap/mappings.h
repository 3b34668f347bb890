// Which memory the allocators mapped, and which was ever unmapped. All of this needs the engine lock.
#pragma once

#include "base/ranges.h"
#include "engine/thread.h"

void mappings_add(TargetAddress start, TargetAddress end, bool is_allocators);
void mappings_remove(TargetAddress start, TargetAddress end);
// The table of blocks is about to forget this freed one, or the scan to begin.
void mappings_note_freed(AddressRange block, bool is_carved);

const Ranges *mappings_of_allocators(void);
bool mappings_was_unmapped(TargetAddress address);
