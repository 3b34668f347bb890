// Calls about signals, exec and the thread's registers fail with the kernel's own errors for bad arguments.
#include "helpers.h"

#include <asm/prctl.h>

static void fails(const char *what, long result, int expected) { check(what, result == -1 && errno == expected); }

int main(int argc, char **argv) {
  char *bad = map_pages(NULL, 1, PROT_NONE, 0), *read_only = map_pages(NULL, 1, PROT_READ, 0);
  fails("new action", syscall(SYS_rt_sigaction, SIGUSR1, bad, NULL, 8L), EFAULT);
  fails("old action", syscall(SYS_rt_sigaction, SIGUSR1, NULL, read_only, 8L), EFAULT);
  fails("action for SIGKILL", syscall(SYS_rt_sigaction, SIGKILL, read_only, NULL, 8L), EINVAL);
  fails("signal 65", syscall(SYS_rt_sigaction, 65, read_only, NULL, 8L), EINVAL);
  fails("mask size", syscall(SYS_rt_sigaction, SIGUSR1, read_only, NULL, 16L), EINVAL);
  fails("mask", syscall(SYS_rt_sigprocmask, SIG_BLOCK, bad, NULL, 8L), EFAULT);
  fails("sigsuspend", syscall(SYS_rt_sigsuspend, bad, 8L), EFAULT);
  fails("pselect6", syscall(SYS_pselect6, 0, NULL, NULL, NULL, NULL, bad), EFAULT);
  fails("new stack", syscall(SYS_sigaltstack, bad, NULL), EFAULT);
  fails("old stack", syscall(SYS_sigaltstack, NULL, read_only), EFAULT);
  fails("small stack", sigaltstack(&(stack_t){.ss_sp = bad, .ss_size = 100}, NULL), ENOMEM);
  fails("exec path", syscall(SYS_execve, bad, argv, environ), EFAULT);
  fails("exec arguments", syscall(SYS_execve, argv[0], bad, environ), EFAULT);
  fails("exec variable", syscall(SYS_execve, argv[0], argv, (char *[]){bad, NULL}), EFAULT);
  fails("readlink path", syscall(SYS_readlink, bad, read_only, 10L), EFAULT);
  fails("readlink result", syscall(SYS_readlink, "/proc/self/exe", read_only, 10L), EFAULT);
  fails("GS base", syscall(SYS_arch_prctl, ARCH_GET_GS, read_only), EFAULT);
  fails("kernel address in GS", syscall(SYS_arch_prctl, ARCH_SET_GS, -4096L), EPERM);
  fails("unknown call", syscall(100000), ENOSYS);
  return failures != 0;
}
