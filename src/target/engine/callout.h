// Calls from translated code into C, at a fraction of the cost of leaving the cache.
//
// The function finds the general registers in Thread.registers, and may change them. The vector registers and FS are
// still the target's, so it must be compiled with -mgeneral-regs-only, and call other code only between callout_lock
// and callout_unlock. A signal that arrives meanwhile waits for the next of the target's instructions.
#pragma once

#include "engine/thread.h"
#include "x86/emit.h"

typedef void Callout(Thread *thread, uint32_t argument);

// Changes nothing itself, not even the flags.
void emit_callout(Emitter *e, Callout *function, uint32_t argument);

// Take and release the engine lock, and make the rest of the engine and the C library safe to call. Outside a callout,
// where the lock is held already, they do nothing.
void callout_lock(Thread *thread);
void callout_unlock(Thread *thread);
