// Says which handler takes each system call, and passes the others to the kernel.
#include "engine/linux/syscall.h"

#include <errno.h>

#include "base/kernel.h"
#include "engine/switch.h"

static SyscallHandler *const HANDLERS[SYSCALL_NUMBERS] = {
    [SYS_mmap] = sys_mmap,
    [SYS_munmap] = sys_munmap,
    [SYS_mprotect] = sys_mprotect,
    [SYS_pkey_mprotect] = sys_mprotect,
    [SYS_mremap] = sys_mremap,
    [SYS_madvise] = sys_madvise,
    [SYS_brk] = sys_brk,
    [SYS_shmat] = sys_shmat,
    [SYS_shmdt] = sys_shmdt,
    [SYS_mlockall] = sys_mlockall,
    [SYS_personality] = sys_personality,

    [SYS_rt_sigaction] = sys_rt_sigaction,
    [SYS_rt_sigreturn] = sys_rt_sigreturn,
    [SYS_sigaltstack] = sys_sigaltstack,
    [SYS_rt_sigsuspend] = sys_wait_with_mask,
    [SYS_ppoll] = sys_wait_with_mask,
    [SYS_pselect6] = sys_wait_with_mask,
    [SYS_epoll_pwait] = sys_wait_with_mask,
    [SYS_epoll_pwait2] = sys_wait_with_mask,
    [SYS_io_pgetevents] = sys_wait_with_mask,
    [SYS_io_uring_enter] = sys_wait_with_mask,

    [SYS_clone] = sys_clone,
    [SYS_clone3] = sys_clone3,
    [SYS_fork] = sys_fork,
    [SYS_vfork] = sys_fork,
    [SYS_exit] = sys_exit,
    [SYS_exit_group] = sys_exit,
    [SYS_execve] = sys_execve,
    [SYS_execveat] = sys_execveat,

    [SYS_getrlimit] = sys_getrlimit,
    [SYS_setrlimit] = sys_setrlimit,
    [SYS_prlimit64] = sys_prlimit,

    [SYS_readlink] = sys_readlink,
    [SYS_readlinkat] = sys_readlink,
    [SYS_open] = sys_path_call,
    [SYS_openat] = sys_path_call,
    [SYS_openat2] = sys_path_call,
    [SYS_stat] = sys_path_call,
    [SYS_newfstatat] = sys_path_call,
    [SYS_statx] = sys_path_call,
    [SYS_write] = sys_write,
    [SYS_pwrite64] = sys_write,
    [SYS_writev] = sys_write,
    [SYS_pwritev] = sys_write,
    [SYS_unlink] = sys_remove_name,
    [SYS_unlinkat] = sys_remove_name,
    [SYS_rename] = sys_remove_name,
    [SYS_renameat] = sys_remove_name,
    [SYS_renameat2] = sys_remove_name,

    [SYS_arch_prctl] = sys_arch_prctl,
    [SYS_prctl] = sys_prctl,
    [SYS_seccomp] = sys_seccomp,
    [SYS_ptrace] = sys_ptrace,
    [SYS_rseq] = sys_refused,
};

long syscall_postpone(Syscall *call) {
  call->made = false;
  return -EINTR;
}

long syscall_forward(Syscall *call) {
  SyscallOutcome outcome = switch_syscall(call->number, call->arguments);
  return outcome.made ? outcome.result : syscall_postpone(call);
}

SyscallHandler *syscall_handler(long number) {
  return (uint32_t)number < SYSCALL_NUMBERS && HANDLERS[number] ? HANDLERS[number] : syscall_forward;
}

long syscall_usual(Syscall *call) { return syscall_handler(call->number)(call); }

long sys_refused(Syscall *call) {
  (void)call;
  return -ENOSYS;
}

void syscall_return(const Syscall *call, Registers *registers, long result) {
  registers->general[RAX] = (uint64_t)result;
  registers->rip = call->next;
  if (call->is_32_bit) return;
  registers->general[RCX] = call->next;
  registers->general[R11] = registers->flags;
}
