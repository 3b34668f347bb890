// With the trap flag set, a program gets exactly one SIGTRAP after each of its
// own instructions.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#include "check.h"

void stepped(void);
extern char step1[], step2[], step3[], step4[], step5[];
static char *volatile trail[8];
static volatile int steps;

__asm__(
    ".pushsection .text\n"
    ".globl stepped; .type stepped, @function\n"
    "stepped:\n"
    "  pushfq\n"
    "  orq $0x100, (%rsp)\n"
    "  popfq\n"
    "  nop\n"
    "step1: call step2\n"
    "step4: inc %eax\n"
    "step5: ret\n"
    "step2: xor %eax, %eax\n"
    "step3: ret\n"
    ".size stepped, . - stepped\n"
    ".popsection\n");

static void on_step(int sig, siginfo_t *info, void *context) {
  greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
  trail[steps++] = (char *)r[REG_RIP];
  if (steps >= 5) r[REG_EFL] &= ~0x100;
}

int main(void) {
  struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
  stepped();
  check("five steps", steps == 5);
  check("at the right places",
        trail[0] == step1 && trail[1] == step2 && trail[2] == step3 && trail[3] == step4 && trail[4] == step5);
  return failures != 0;
}
