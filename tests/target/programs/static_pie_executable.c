// A static position-independent program has no loader and relocates itself.
// flags: -static-pie -fPIE
#include "helpers.h"

#include <sys/auxv.h>

extern char __ehdr_start[];
static int answer(void) { return 42; }
static int (*volatile pointer)(void) = answer;
static __thread volatile int local = 7;

int main(void) {
  check("no interpreter", getauxval(AT_BASE) == 0);
  check("moved", (uintptr_t)__ehdr_start > UINT32_MAX);
  check("program headers", getauxval(AT_PHDR) - (uintptr_t)__ehdr_start < PAGE);
  check("relocated", pointer() == 42 && local == 7);
  check("break grows", sbrk(1 << 24) != (void *)-1);
  return failures != 0;
}
