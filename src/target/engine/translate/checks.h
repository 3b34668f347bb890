// Checks, as it runs, that code in writable or shared memory is still what was translated.
#pragma once

#include "engine/translate/assembler.h"

// Checks the current block from the current instruction through the next store, which could change what follows it.
void checks_assemble(Assembler *a);
