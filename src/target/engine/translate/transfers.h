// Calls, returns and indirect jumps. The target's stack holds only its own addresses, yet calls and returns stay
// paired, so that the processor predicts the returns.
//
// They work in the two parked registers, TARGET and SPARE. A direct call puts the original return address in SPARE, and
// really calls the callee's call port. The port moves the cache's return address from the stack to the thread's ring,
// and pushes the original in its place.
//
// A return pops the original into TARGET, pushes what the ring holds for that stack slot, and really returns. The
// landing checks that the original is the one that it stands for, so the ring is only ever a hint.
//
// An indirect jump or call puts its target in TARGET, and goes through a lookup table to a port that checks it. Such a
// call leaves its return address in the thread. A return that lands wrongly goes on as an indirect jump.
#pragma once

#include "engine/translate/assembler.h"

// Writes the routines that Cache names.
void transfers_emit_shared(void);
// Points those of them that leave the cache at this engine's code.
void transfers_bind_shared(void);

// Goes on to the code written next, with the target's state but for `dead`. For a lookup port, returns the displacement
// that passes other targets on.
CacheAddress emit_port(Emitter *e, const Entry *entry, Port port, RegisterSet dead);

// Writes the current block's last instruction, a call, return or indirect jump, and the way on from there.
void transfer_assemble(Assembler *a);
