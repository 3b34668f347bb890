// The smallest stacks are enough for a thread and a handler, and running out of stack kills with SIGSEGV.
#include "helpers.h"

#include <limits.h>
#include <sys/auxv.h>

static volatile int handled;

static void note(int sig, siginfo_t *info, void *context) { (void)info, (void)context, handled = sig; }
static void *run(void *unused) { return raise(SIGUSR1) ? unused : (void *)&handled; }

static int dive(volatile int *above) {
  volatile int here = *above + 1;
  return here < 0 ? 0 : dive(&here) + here;
}

static void overflow(void) {
  setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
  dive(&handled);
}

static void lose_stack(void) {
  __asm__ volatile("xor %esp, %esp; mov $60, %eax; mov $9, %edi; lea 1f(%rip), %rcx; jmp *%rcx; 1: syscall");
}

int main(void) {
  size_t size = getauxval(AT_MINSIGSTKSZ) + 2048;
  char *pages = map_pages(NULL, 16, RW, 0);
  mprotect(pages, PAGE, PROT_NONE);
  sigaltstack(&(stack_t){.ss_sp = pages + PAGE, .ss_size = size}, NULL);
  handle(SIGUSR1, note, SA_ONSTACK);
  raise(SIGUSR1);
  check("alternate stack", handled == SIGUSR1);
  pthread_attr_t attributes;
  pthread_t thread;
  void *result;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
  check("thread", !pthread_create(&thread, &attributes, run, NULL) && !pthread_join(thread, &result) && result);
  check("overflow", in_child(overflow) == 128 + SIGSEGV);
  check("no stack at all", in_child(lose_stack) == 9);
  return failures != 0;
}
