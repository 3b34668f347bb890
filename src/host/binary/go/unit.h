// Go's table in the form of dwarf/unit.h. Each function is a unit.
#pragma once

#include "binary/go/table.h"

// Added to a function's index, it is the unit's offset.
#define FIRST_GO_UNIT (UINT64_C(1) << 62)

// In the binary's arena.
Record go_unit_build(Binary *binary, uint64_t unit_offset);
