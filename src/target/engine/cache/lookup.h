// The tables through which indirect branches find their translations: one for jumps and one for calls. All of this
// needs the engine lock.
//
// A site goes through the slot named by some low bits of its target. That leads to a chain of ports, each of which
// checks its own address and passes others on. Unless the target needs the room, the tables lie below 2 GiB, so that
// the branch needs no base register.
#pragma once

#include "engine/cache/entry.h"

// Only rcx can be tested without the flags. So each check, and each routine that a failed one leads to, starts by
// moving rcx to SPARE. A failed check goes on this far into the next.
enum { KEEP_RCX_BYTES = 3 };

// Maps the tables, unless they are in place.
void lookup_place(void);
void lookup_clear(void);
// Empty unless they lie low, in pages of their own.
MemoryRange lookup_pages(void);

// Returns the operand that holds the chain for the address in `target`. Changes no flag.
Memory lookup_emit_slot(Emitter *e, Port port, Register target, Register scratch);

// Opens one of the entry's lookup ports. `miss` is the displacement by which it passes on other targets.
void lookup_insert(Entry *entry, Port port, CacheAddress code, CacheAddress miss);
void lookup_remove(Entry *entry, Port port);

// Whether the tables lie in this range, which the target wants. If so, the next lookup_place moves them.
bool lookup_yield_place(TargetAddress start, size_t size);
