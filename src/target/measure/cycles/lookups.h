// The inserted code that looks each fetch and each access up in the first-level caches.
#pragma once

#include "engine/translate/assembler.h"

// Before and after each instruction.
void lookups_emit(Assembler *a, Located instruction);
void lookups_emit_after(Assembler *a, Located instruction);

// For Measure.cut.
void lookups_cut(Thread *thread, const Unit *unit, const Point *point, uint16_t offset);
