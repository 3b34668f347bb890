// What is inserted at calls, returns and jumps between functions, where the run follows calls. The shadow stack then
// keeps the landings in the ring's stead.
#pragma once

#include "engine/calls/spots.h"
#include "engine/port.h"
#include "x86/emit.h"

// Writes the routines that the rest leads to, in an empty cache.
void calls_emit_shared(void);

// Precedes each call, and each jump that has a site.
void calls_emit_site(Emitter *e, SpotId site);
// Does a port's work, with a call's return address in SPARE. Without an address, does what it can of a call port's.
void calls_emit_port(Emitter *e, const TargetAddress *address, Port port, RegisterSet dead);
// Does the rest, for a thread that found the port missing and has left the cache for its rip. Needs the engine lock.
void calls_arrive(Thread *thread, Port port);

// With the stack known to be readable: pops the return address into TARGET, and puts a landing in SPARE.
void calls_emit_return(Emitter *e);
// Runs when that landing was the wrong one, or was not used. Keeps TARGET.
void calls_emit_return_miss(Emitter *e);

// Follow an instruction that loads rsp, and precede an indirect jump in the same block.
void calls_emit_stack_load(Emitter *e);
void calls_emit_jump_on_new_stack(Emitter *e);

// The running node's distance from the root, and a field of the node whose distance is in a register.
static inline Memory running_node(void) { return at_gs(THREAD_TREE + offsetof(RawRoot, running)); }
#define IN_NODE(node, field) in_gs(at(node, THREAD_TREE + offsetof(RawNode, field)))
