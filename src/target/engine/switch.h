// The assembly that passes between engine code, the code cache and the kernel.
#pragma once

#include "engine/thread.h"

// The engine's own FS base, which all its threads share.
extern uint64_t engine_fs_base;

// Runs the target from `code` until translated code jumps to switch_leave. Returns false, having run nothing, if a
// signal is pending.
bool switch_enter(CacheAddress code);
extern const char switch_leave[];

// A signal that lands in [switch_enter_check, switch_enter_end) comes too late for the check, so its handler resumes
// at switch_enter_abort.
extern const char switch_enter_check[], switch_enter_end[], switch_enter_abort[];

// What emit_callout calls. Its first instruction pushes the flags. Up to switch_callout_return they are at
// CALLOUT_FLAGS from Thread.engine_rsp, but from switch_callout_ending on, a change to their trap flag may go unseen.
extern const char switch_callout[], switch_callout_ending[], switch_callout_return[];
enum { CALLOUT_FLAGS = -32 };

// The rest of the context switch, for a callout: the vector state and FS.
void switch_save_vectors(void);
void switch_load_vectors(void);

typedef struct {
  long result;
  long made;  // 0 if a signal came first, or the kernel wants the call restarted
} SyscallOutcome;

// Makes a system call for the target, unless a signal is pending. The same rule holds: a signal that lands from the
// check up to the instruction itself resumes at switch_syscall_abort.
SyscallOutcome switch_syscall(long number, const uint64_t arguments[6]);
SyscallOutcome switch_syscall_32(long number, const uint64_t arguments[6]);
extern const char switch_syscall_check[], switch_syscall_instruction[], switch_syscall_abort[];
extern const char switch_syscall_32_check[], switch_syscall_32_instruction[];

// Makes a clone or clone3 call. The child gets the engine's FS. If `child` is set, the child takes it as its GS and
// runs start(child) on the stack that the call named; otherwise it returns 0.
long switch_clone(long number, const uint64_t arguments[6], Thread *child, void (*start)(Thread *));

// Clears area_busy and calls exit or exit_group, without touching the stack again.
_Noreturn void switch_exit(long number, int status);

// Calls function(argument) on another stack.
_Noreturn void switch_stack(void *top, void (*function)(void *), void *argument);

// The engine's signal handlers return here.
void switch_signal_return(void);
