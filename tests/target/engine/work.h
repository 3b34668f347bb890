// Assembly functions whose instruction counts follow from their arguments; counted.py has the arithmetic.
#pragma once

#include "../programs/helpers.h"

#define FUNCTION(name, body)                                                                                 \
  __asm__(".pushsection .text; .type " #name ", @function; " #name ": " body "; .size " #name ", . - " #name \
          "; .popsection")

// Calls `leaf` on every other lap, and returns the number of calls. `laps` is even.
long work(long laps);
FUNCTION(work, "xor %eax, %eax; 1: test $1, %dil; jz 2f; call leaf; 2: dec %rdi; jnz 1b; ret");
FUNCTION(leaf, "inc %rax; ret");

static inline void *work_in_thread(void *laps) { return (void *)work((long)laps); }
