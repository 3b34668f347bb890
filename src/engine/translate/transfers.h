// Calls, returns and indirect jumps. The target's stack holds only its own addresses, yet calls and returns stay
// paired, so that the processor predicts the returns.
//
// A direct call spills rcx, puts the original return address there, and really calls the callee's call port. The port
// moves the cache's return address from the stack to the thread's ring, and pushes the original in its place.
//
// A return pops the original, pushes what the ring holds for that stack slot, and really returns. The landing checks
// that the original is the one that it stands for, so the ring is only ever a hint.
//
// An indirect jump spills rcx and TARGET, puts its target in TARGET, and goes through the lookup table to a lookup
// port. An indirect call does the work of a call port first, and a return that lands wrongly goes on as an indirect
// jump.
#pragma once

#include "engine/translate/assembler.h"

// Writes the routines that Cache names.
void transfers_emit_shared(void);

// Leaves the cache through a shared routine.
void emit_exit(Emitter *e, HeapReference reason, CacheAddress routine);

// Each goes on to the code written next, with the target's state but for `dead`.
void emit_call_port(Emitter *e, RegisterSet dead);
// Returns the displacement that passes other targets on.
CacheAddress emit_lookup_port(Emitter *e, TargetAddress address, RegisterSet dead);

// Writes the current block's last instruction, a call, return or indirect jump, and the way on from there.
void transfer_assemble(Assembler *a);
void transfer_assemble_call_stub(Emitter *e, TargetAddress return_address);
