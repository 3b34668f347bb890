// The few instructions that the engine carries out itself, on the thread's saved registers.
#pragma once

#include "engine/thread.h"

// Runs the instruction at rip. Returns false if it did not complete: it faulted, or must wait for a signal's handler.
bool emulate(Thread *thread, const Instruction *instruction, const uint8_t *bytes);

// If rip is an entry of the vsyscall page, which cannot be read, does what the kernel would and returns true.
bool emulate_vsyscall(Thread *thread);
