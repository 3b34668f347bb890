// Checks, as it runs, that code in writable or shared memory is still what was translated.
#pragma once

#include "engine/translate/assembler.h"

// Call it before a changeable graph is assembled.
void checks_plan(Graph *graph);
// Whether no earlier check holds for the current instruction.
bool checks_are_due(const Assembler *a);
// Checks the code from the current instruction up to where the next check is due.
void checks_assemble(Assembler *a);
