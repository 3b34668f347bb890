// Where the target's system call instructions enter the engine.
#pragma once

#include "engine/thread.h"

// These run the instruction at the thread's rip. They return false if it is to be tried again.
bool syscall_run(Thread *thread, TargetAddress next);
bool syscall_run_32(Thread *thread, TargetAddress next);
