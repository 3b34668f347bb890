// Code that unmaps or protects its own page, or its caller's, faults at the next instruction there.
#include "helpers.h"

#include <setjmp.h>

static sigjmp_buf escape;
static char *volatile stopped_at, *volatile page;
static volatile int is_armed;

static void on_fault(int sig, siginfo_t *info, void *context) {
  stopped_at = (char *)registers_of(context)[REG_RIP];
  siglongjmp(escape, sig + (info->si_addr != stopped_at));
}

static void protect_caller(void) {
  if (is_armed) mprotect(page, PAGE, PROT_READ);
}

static int faults_after_call(long number) {
  page = map_pages(NULL, 1, RW, 0);
  memcpy(page, "\x48\x89\xc8\x0f\x05\xc3", 6);  // mov %rcx, %rax; syscall; ret
  mprotect(page, PAGE, RX);
  void (*code)(void *, long, long, long) = (void *)page;
  for (int i = 0; i < 9000; i++) code(page, PAGE, PROT_READ, SYS_getpid);
  int sig = sigsetjmp(escape, 1);
  if (!sig) code(page, PAGE, PROT_READ, number);
  return sig == SIGSEGV && stopped_at == page + 5;
}

int main(void) {
  handle(SIGSEGV, on_fault, 0);
  check("munmap", faults_after_call(SYS_munmap));
  check("mprotect", faults_after_call(SYS_mprotect));
  memcpy(page = map_pages(NULL, 1, RW, 0), "\x50\xff\xd7\x58\xc3", 5);  // push %rax; call *%rdi; pop %rax; ret
  mprotect(page, PAGE, RX);
  for (int i = 0; i < 20000 && !sigsetjmp(escape, 0); i++) {
    is_armed = i == 19000;
    ((void (*)(void (*)(void)))page)(protect_caller);
  }
  check("return", stopped_at == page + 3);
  return failures != 0;
}
