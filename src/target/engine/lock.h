// The one lock around the engine's shared state and its C library, which does not know that there are threads.
// Signals that arrive while engine code runs are deferred, so their handlers never meet it.
#pragma once

void engine_lock(void);
void engine_unlock(void);

// For a process that shared this address space and may have died holding the lock.
void engine_unlock_if_held_by(const void *thread);

// Prints the message and ends the process, for what census can neither emulate nor leave to the hardware.
_Noreturn void engine_die(const char *format, ...) __attribute__((format(printf, 1, 2)));
