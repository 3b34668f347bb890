// The code around an instruction whose values are wanted. Its records are committed after it, or just before it if it
// transfers control.
#pragma once

#include "measure/access/appends.h"

enum { MAX_INLINE_VALUE_BYTES = 64 };

// Returns how many records it has committed.
size_t values_emit_before(Assembler *a, const Step *step);
void values_emit_after(Assembler *a, const Step *step);

// Whether the point is that of a load of a value, before anything is committed.
static inline bool values_own_point(const Point *point) {
  return point->kind == POINT_PROXY && (point->detail >> RSP & 1);
}

// Another thread may unmap memory as soon as it has seen the store that unlocks it. Returns where to go on after a load
// of a written value has faulted for that reason, or 0 if there is no such load at the address.
uint64_t values_skip_load(uint64_t rip);
