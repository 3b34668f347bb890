// Inserted tests that leave the cache from inside a unit: the budget's, and the frame for those of measures.
#pragma once

#include "engine/translate/assembler.h"

// A test may change the flags between these two. It leaves the cache if the condition holds.
void exit_test_begin(Assembler *a);
void exit_test_end(Assembler *a, Condition condition, Point point, ExitReason reason);

// For BUDGET_EXACT: at the start of each block, before any measure's code.
void exit_test_block_budget(Assembler *a);
// For BUDGET_AT_LOOP: before each instruction, after the measures' code. Most get no test.
void exit_test_loop_budget(Assembler *a, Located source);
// Whether an indirect jump looks like a PLT stub's. Only those get no such test, so a hot unit may leave them out.
bool exit_test_spares_jump(const CodeSpan *span, Located jump);
