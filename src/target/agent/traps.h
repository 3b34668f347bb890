// The handler of SIGTRAP, which takes a thread from a one-byte patch to its stub.
#pragma once

#include "agent/module.h"

// Installs it if the module needs it.
void traps_prepare(const Module *module);
// Brings back the program's own action.
void traps_end(void);
