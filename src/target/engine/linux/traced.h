// Processes that another process of the run traces with ptrace. A tracer means the program's own code, registers and
// system calls, so its tracee leaves the engine for good: at an exec, or when the tracer first asks for one of those.
#pragma once

#include "engine/process.h"

#define TRACED_REASON "a debugger or another tracer controls it"

// Whether a process of the run traces the calling thread. One that traces census from outside does not count.
bool traced_from_inside(void);

// Whether the thread's pending signal is a tracer's request to leave.
bool traced_must_leave(const Thread *thread);
// Runs on natively from the thread's registers, where the tracer then finds it stopped.
_Noreturn void traced_leave(Thread *thread);
