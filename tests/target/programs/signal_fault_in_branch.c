// A call, jump or return that faults on its operand or stack has no effect yet;
// one that reaches a non-executable target completes, then faults at the target.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"

void attempt(void *site, void *operand, void *stack);
extern char call_memory[], jump_memory[], call_register[], after_call[], call_direct[], plain_ret[], recover[];
static greg_t seen[NGREG];
static char signal_stack[65536];
static long work_stack[64];

__asm__(
    ".pushsection .text\n"
    ".globl attempt; .type attempt, @function\n"
    "attempt:\n"
    "  mov %rsp, %r9\n"
    "  mov %rdx, %rsp\n"
    "  mov $111, %eax\n"
    "  mov $222, %ecx\n"
    "  jmp *%rdi\n"
    "call_memory: call *(%rsi)\n"
    "jump_memory: jmp *(%rsi)\n"
    "call_register: call *%rsi\n"
    "after_call: ud2\n"
    "call_direct: call after_call\n"
    "plain_ret: ret\n"
    "recover: mov %r9, %rsp\n"
    "  ret\n"
    ".size attempt, . - attempt\n"
    ".popsection\n");

static void on_fault(int sig, siginfo_t *info, void *context) {
  greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
  for (int i = 0; i < NGREG; i++) seen[i] = r[i];
  r[REG_RIP] = (greg_t)recover;
}

static int stops_at(void *site, void *operand, void *stack, void *rip, void *rsp) {
  attempt(site, operand, stack);
  return seen[REG_RIP] == (greg_t)rip && seen[REG_RSP] == (greg_t)rsp && seen[REG_RAX] == 111 && seen[REG_RCX] == 222 &&
         seen[REG_RSI] == (greg_t)operand;
}

int main(void) {
  stack_t alternate = {.ss_sp = signal_stack, .ss_size = sizeof signal_stack};
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaltstack(&alternate, NULL);
  sigaction(SIGSEGV, &action, NULL);
  char *none = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *data = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  long *top = work_stack + 48;
  data[0] = 0xc3;
  check("call through an unreadable pointer", stops_at(call_memory, none, top, call_memory, top));
  check("jump through an unreadable pointer", stops_at(jump_memory, none, top, jump_memory, top));
  check("call with an unwritable stack", stops_at(call_direct, NULL, none + 512, call_direct, none + 512));
  check("return with an unreadable stack", stops_at(plain_ret, NULL, none + 512, plain_ret, none + 512));
  check("call to null", stops_at(call_register, NULL, top, NULL, top - 1) && top[-1] == (long)after_call);
  check("call into data", stops_at(call_register, data, top, data, top - 1));
  return failures != 0;
}
