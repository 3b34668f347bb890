// A set of addresses, as sorted ranges that neither overlap nor touch. A zeroed one is empty.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

typedef struct {
  uint64_t start, end;  // the end is excluded
} AddressRange;

typedef VECTOR(AddressRange) Ranges;

void ranges_add(Ranges *ranges, AddressRange range);
void ranges_remove(Ranges *ranges, AddressRange range);
bool ranges_overlap(const Ranges *ranges, AddressRange range);
// Whether all of the range is in the set.
bool ranges_hold(const Ranges *ranges, AddressRange range);
// An index, which is the count if there is none.
size_t ranges_first_ending_after(const Ranges *ranges, uint64_t address);

// The highest aligned start of `size` addresses that lie within `bounds` and outside the set, or 0 if there is none.
uint64_t ranges_find_gap(const Ranges *ranges, AddressRange bounds, uint64_t size, uint64_t alignment);
