// Preloaded into a position-independent program, prints the registers and the top of the stack as JSON the first time
// that each address in SPY_AT is reached.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { MAX_ADDRESS = 1 << 20, STACK_WORDS = 48 };
static unsigned char saved[MAX_ADDRESS];
static unsigned char *base;

static void on_trap(int signal, siginfo_t *info, void *untyped) {
  (void)signal, (void)info;
  mcontext_t *context = &((ucontext_t *)untyped)->uc_mcontext;
  greg_t *registers = context->gregs;
  size_t address = (unsigned char *)--registers[REG_RIP] - base;
  base[address] = saved[address];
  printf("{\"address\": %zu, \"rdi\": %lld, \"rsi\": %lld, \"rdx\": %lld, \"rcx\": %lld, \"r8\": %lld, \"r9\": %lld",
         address, registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_RCX], registers[REG_R8],
         registers[REG_R9]);
  for (int i = 0; i < 8; i++) {
    const uint32_t *lanes = context->fpregs->_xmm[i].element;
    printf(", \"xmm%d\": %lu", i, (unsigned long)lanes[1] << 32 | lanes[0]);
  }
  for (int i = 0; i < STACK_WORDS; i++) printf(", \"rsp+%d\": %ld", 8 * i, ((long *)registers[REG_RSP])[i]);
  printf("}\n");
}

__attribute__((constructor)) static void set_traps(void) {
  base = (unsigned char *)_r_debug.r_map->l_addr;
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
  for (char *rest = getenv("SPY_AT"); rest && *rest;) {
    size_t address = strtoul(rest, &rest, 10) % MAX_ADDRESS;
    mprotect(base + address / 4096 * 4096, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
    saved[address] = base[address];
    base[address] = 0xcc;
  }
}
