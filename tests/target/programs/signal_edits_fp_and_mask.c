// A handler starts with default floating-point state, and its edits to the saved vectors, MXCSR, flags and signal
// mask take effect when it returns.
#include "helpers.h"

#include <xmmintrin.h>

static volatile unsigned mxcsr_in_handler, saved_mxcsr, saved_xmm5;

static void edit(int sig, siginfo_t *info, void *context) {
  ucontext_t *frame = context;
  fpregset_t state = frame->uc_mcontext.fpregs;
  mxcsr_in_handler = _mm_getcsr();
  saved_mxcsr = state->mxcsr;
  saved_xmm5 = state->_xmm[5].element[0];
  state->mxcsr = _MM_MASK_MASK | _MM_ROUND_DOWN;
  state->_xmm[5].element[0] = 222;
  registers_of(context)[REG_EFL] |= 1;
  sigaddset(&frame->uc_sigmask, SIGUSR1);
  sigdelset(&frame->uc_sigmask, SIGUSR2);
}

int main(void) {
  unsigned value = 111;
  char carry;
  handle(SIGTRAP, edit, 0);
  change_mask(SIG_BLOCK, SIGUSR2);
  _mm_setcsr(_MM_MASK_MASK | _MM_ROUND_UP);
  __asm__ volatile("movd %0, %%xmm5; clc; int3; movd %%xmm5, %0" : "+r"(value), "=@ccc"(carry) : : "xmm5", "memory");
  check("edited MXCSR", _mm_getcsr() == (_MM_MASK_MASK | _MM_ROUND_DOWN));
  check("default state in the handler", mxcsr_in_handler == _MM_MASK_MASK);
  check("saved state", saved_mxcsr == (_MM_MASK_MASK | _MM_ROUND_UP) && saved_xmm5 == 111);
  check("edited vector and flag", value == 222 && carry);
  check("edited mask", is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
  return failures != 0;
}
