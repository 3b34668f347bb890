// The inserted code of guards. All of this needs the engine lock.
#pragma once

#include "measure/access/appends.h"
#include "measure/access/guards.h"

// Whether the current block should have guards.
bool guard_code_suits(const Assembler *a);
// Writes the guards and the records of a group, and commits those. Returns 0, having written nothing, if the group can
// have no guards.
Guard guard_code_emit(Assembler *a, const Append *appends, size_t count, RegisterSet needed);
