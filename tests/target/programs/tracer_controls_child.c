// A tracer finds the program's own registers, breakpoints, steps and system calls in a child that never calls exec,
// whether that stopped by itself, was asleep or was busy. The child's handlers and heap work afterwards.
#include "helpers.h"

#include <sys/ptrace.h>
#include <sys/user.h>

static volatile long is_released, signals;
static int ready[2], go[2];

__attribute__((noinline)) static int answer(int value) {
  __asm__ volatile("nop" : "+r"(value));
  return value;
}

static void count(int sig, siginfo_t *info, void *context) {
  (void)sig, (void)info, (void)context;
  signals++;
}

static int next_stop(pid_t child) {
  int status;
  return waitpid(child, &status, 0) == child && WIFSTOPPED(status) ? WSTOPSIG(status) : -1;
}

static struct user_regs_struct registers_in(pid_t child) {
  struct user_regs_struct registers = {0};
  ptrace(PTRACE_GETREGS, child, NULL, &registers);
  return registers;
}

static pid_t start(void (*body)(void)) {
  pid_t child = fork();
  if (child) return child;
  handle(SIGUSR1, count, 0);
  change_mask(SIG_BLOCK, SIGUSR2);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  body();
  syscall(SYS_getppid);
  int value = answer(1);
  stack_t stack;
  if (sigaltstack(NULL, &stack) || stack.ss_size) _exit(3);
  signals = 0;
  raise(SIGUSR1);
  _exit(signals == 1 && is_blocked(SIGUSR2) && !is_blocked(SIGHUP) && sbrk(1 << 20) != (void *)-1 ? value : 0);
}

static void finish(pid_t child) {
  long word = ptrace(PTRACE_PEEKTEXT, child, answer, NULL);
  ptrace(PTRACE_POKEDATA, child, answer, (word & ~0xffL) | 0xcc);
  ptrace(PTRACE_CONT, child, NULL, NULL);
  check("stops at the breakpoint", next_stop(child) == SIGTRAP);
  struct user_regs_struct registers = registers_in(child);
  check("is there", registers.rip == (uintptr_t)answer + 1 && registers.rdi == 1);
  ptrace(PTRACE_POKETEXT, child, answer, word);
  registers.rip--;
  registers.rdi = 42;
  ptrace(PTRACE_SETREGS, child, NULL, &registers);
  ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
  check("steps", next_stop(child) == SIGTRAP && registers_in(child).rip - registers.rip - 1 < 15);
  ptrace(PTRACE_DETACH, child, NULL, NULL);
  check("ends with the value that it was given", status_of(child) == 42);
}

static void stop_itself(void) {
  if (ptrace(PTRACE_TRACEME, 0, NULL, NULL)) _exit(1);
  raise(SIGUSR1);
}

static void wait_for_word(void) {
  char word = 0;
  if (write(ready[1], &word, 1) != 1 || read(go[0], &word, 1) != 1) _exit(2);
}

static void spin(void) {
  for (long laps = 0; !is_released; laps++)
    if (laps == 100000 && write(ready[1], "", 1) != 1) _exit(2);
}

static int is_asleep(pid_t child) {
  char text[256] = "";
  snprintf(text, sizeof text, "/proc/%d/stat", child);
  int file = open(text, O_RDONLY);
  int is_read = read(file, text, sizeof text - 1) > 0;
  close(file);
  return !is_read || strstr(text, ") S ");
}

int main(void) {
  char word;
  if (pipe(ready) || pipe(go)) return 1;
  pid_t child = start(stop_itself);
  skip_unless(next_stop(child) == SIGUSR1, "ptrace");
  ptrace(PTRACE_SYSCALL, child, NULL, NULL);
  check("its next system call is the program's",
        next_stop(child) == SIGTRAP && registers_in(child).orig_rax == SYS_getppid);
  finish(child);

  child = start(stop_itself);
  check("stops", next_stop(child) == SIGUSR1);
  finish(child);

  child = start(wait_for_word);
  check("is ready", read(ready[0], &word, 1) == 1);
  while (!is_asleep(child)) sched_yield();
  ptrace(PTRACE_ATTACH, child, NULL, NULL);
  check("sleeps in its read", next_stop(child) == SIGSTOP && registers_in(child).orig_rax == SYS_read);
  siginfo_t info;
  check("keeps its signal", !ptrace(PTRACE_GETSIGINFO, child, NULL, &info) && info.si_signo == SIGSTOP);
  check("is woken", write(go[1], "", 1) == 1);
  finish(child);

  child = start(spin);
  check("is ready", read(ready[0], &word, 1) == 1);
  ptrace(PTRACE_SEIZE, child, NULL, NULL);
  ptrace(PTRACE_INTERRUPT, child, NULL, NULL);
  check("is interrupted", next_stop(child) == SIGTRAP);
  check("has its own GS", registers_in(child).gs_base == 0);
  ptrace(PTRACE_POKEDATA, child, &is_released, 1L);
  finish(child);
  return failures != 0;
}
