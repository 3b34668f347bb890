// What is inserted at calls, returns and jumps between functions, where the run follows calls. The shadow stack then
// keeps the landings in the ring's stead.
#pragma once

#include "engine/calls/spots.h"
#include "engine/port.h"
#include "x86/emit.h"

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

// A callee that a hot unit takes in gets a node but no frame, unless the thread leaves the unit there. That will not do
// where anything else looks at the frames or the clock.
bool calls_may_be_frameless(void);
// Follows the push of the return address. Uses the parked registers and `dead`.
void calls_emit_frameless_call(Emitter *e, SpotId site, TargetAddress address, RegisterSet dead);
// Stands for running_node in its blocks. Were that changed and restored, the next descent would wait for this one.
Memory frameless_node(void);
// `owed` is to the caller's node. Needs the engine lock.
void calls_give_frame(Thread *thread, int64_t owed);

// These two go around an instruction that loads rsp. `scratch` may be NO_REGISTER.
void calls_emit_before_stack_load(Emitter *e);
void calls_emit_stack_load(Emitter *e, Register scratch);
// Precedes an indirect jump in the same block.
void calls_emit_jump_on_new_stack(Emitter *e);

// The running node's distance from the root, and a field of the node whose distance is in a register.
static inline Memory running_node(void) { return at_gs(THREAD_TREE + offsetof(RawRoot, running)); }
#define IN_NODE(node, field) in_gs(at(node, THREAD_TREE + offsetof(RawNode, field)))
