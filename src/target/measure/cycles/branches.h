// Predicts branches. Inserted code looks in one table, and calls out if that is wrong or has nothing to say.
//
// A conditional branch has a pair of `runs` for each `history` of the last 15 branches, one for each direction. The
// predicted one counts its uses, and the other is 0. It takes two misses in a row to turn a prediction. A pair that
// belonged to another branch gives way to the branch's own bias, and runs of one length are a loop, which is predicted.
//
// An indirect branch has one of the `targets` for each `path` of the last 8 targets. Behind that stand a table by the
// last target, and one by the branch alone. Returns have a stack of 32.
#pragma once

#include "engine/translate/assembler.h"

// Before any instruction.
void branches_emit(Assembler *a, Located instruction);
// For Measure.emit_target.
void branches_emit_target(Assembler *a);
