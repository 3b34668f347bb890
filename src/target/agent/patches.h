// Changes the program's code, and changes it back. No other thread may be running in a module meanwhile.
#pragma once

#include "agent/module.h"

// Returns NULL, or the end of a sentence that says why it changed nothing.
const char *patches_apply(Module *module);
// Where a thread that was at this place before the patches is to go on.
TargetAddress patches_move_in(TargetAddress place);

// Whether a thread there may have come by either of two doors, so that it must run on before the patches go.
bool patches_confuse(TargetAddress place);
// Where it is to go on without them, if there is such a place. Call this before patches_remove.
TargetAddress patches_move_out(TargetAddress place);
void patches_remove(void);
// Whether a thread there still needs the agent or a stub.
bool patches_hold(TargetAddress place);
// Removes them from a forked child, if that is safe.
void patches_leave_child(void);

// The patch that starts at the address, or NULL.
const RawPatch *patches_find(const Module *module, TargetAddress address);
