// sigreturn takes any well-formed frame: a copy that is used many times, or in another thread, or on another stack.
#include "helpers.h"

#include <stddef.h>

static ucontext_t saved;
static volatile int laps;
static _Alignas(64) char vectors[16384];

static void keep(int sig, siginfo_t *info, void *context) {
  (void)sig, (void)info;
  ucontext_t *frame = context;
  memcpy(&saved, frame, offsetof(ucontext_t, uc_sigmask) + 8);
  memcpy(vectors, frame->uc_mcontext.fpregs,
         ((struct _fpx_sw_bytes *)((char *)frame->uc_mcontext.fpregs + 464))->extended_size);
  saved.uc_mcontext.fpregs = (fpregset_t)vectors;
}

static void return_to(ucontext_t *context) {
  __asm__ volatile("mov %0, %%rsp; mov $15, %%eax; syscall" : : "r"(context) : "memory");
}

static void arrive(long value) {
  check("a frame made from nothing", value == 42 && new_code_runs());
  exit(failures != 0);
}

int main(void) {
  handle(SIGTRAP, keep, 0);
  __asm__ volatile("int3" ::: "memory");
  if (++laps < 10000) return_to(&saved);
  check("a copy, many times", laps == 10000);
  static ucontext_t made;
  greg_t *registers = made.uc_mcontext.gregs;
  registers[REG_RIP] = (greg_t)arrive;
  registers[REG_RDI] = 42;
  registers[REG_RSP] = (greg_t)map_pages(NULL, 64, RW, 0) + 64 * PAGE - 8;
  registers[REG_CSGSFS] = 0x33;
  return_to(&made);
  return 1;
}
