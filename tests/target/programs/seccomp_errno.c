// Under a filter that fails some calls, threads, signals, new code and exec still work.
#include "filter.h"

static volatile int handled;

static void on_signal(int sig, siginfo_t *info, void *context) { handled = 1; }
static void *in_thread(void *unused) { return raise(SIGUSR1) ? NULL : (void *)&handled; }

int main(int argc, char **argv) {
  const int denied[] = {SYS_getppid, SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_membarrier};
  if (argc == 1) skip_unless(install_filter(denied, 5, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW), "seccomp");
  pthread_t thread;
  check("denied", syscall(SYS_getppid) == -1 && errno == EPERM);
  handle(SIGUSR1, on_signal, 0);
  check("thread and signal", !pthread_create(&thread, NULL, in_thread, NULL) && !pthread_join(thread, NULL) && handled);
  check("new code", new_code_runs());
  if (argc == 1 && !failures) return execl(argv[0], argv[0], "again", NULL);
  return failures != 0;
}
