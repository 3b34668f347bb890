// The target's system calls. Most go straight to the kernel; each family that the engine must know of has a file.
#pragma once

#include "engine/process.h"

typedef struct {
  Thread *thread;
  long number;
  uint64_t arguments[6];
  TargetAddress next;   // the address after the instruction
  bool made;            // false if it is to be tried again after a signal's handler
  bool sets_registers;  // so its result is ignored
  bool is_32_bit;
} Syscall;

// Makes the call with its present arguments, where the target's seccomp filter judges it. If a signal comes first,
// clears `made` and returns an error.
long syscall_forward(Syscall *call);
// Passes the call to the engine's handler for it, or else forwards it.
long syscall_usual(Syscall *call);
// Clears `made`, and returns an error.
long syscall_postpone(Syscall *call);

// Sets the registers as the kernel leaves them after the call.
void syscall_return(const Syscall *call, Registers *registers, long result);

// Each returns the call's result.
typedef long SyscallHandler(Syscall *call);
// The one that syscall_usual picks.
SyscallHandler *syscall_handler(long number);

SyscallHandler sys_mmap, sys_munmap, sys_mprotect, sys_mremap, sys_madvise, sys_brk, sys_shmat, sys_shmdt, sys_mlockall;
SyscallHandler sys_rt_sigaction, sys_rt_sigreturn, sys_sigaltstack, sys_wait_with_mask;
SyscallHandler sys_clone, sys_clone3, sys_fork, sys_exit;
SyscallHandler sys_execve, sys_execveat;
SyscallHandler sys_getrlimit, sys_setrlimit, sys_prlimit;
SyscallHandler sys_readlink, sys_path_call, sys_write, sys_remove_name;
SyscallHandler sys_arch_prctl, sys_prctl, sys_seccomp, sys_ptrace, sys_refused;

// memory.c
SyscallHandler sys_personality;
// In a child of fork, with the engine lock.
void memory_forget_uninherited(void);
void memory_set_break(TargetAddress start);
TargetAddress memory_break(void);
// Notes that the main stack, up to `end`, has this protection. Needs the engine lock.
void memory_protect_stack(TargetAddress end, int protection);
