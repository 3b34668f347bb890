// A handler makes a page accessible and returns: the instruction takes effect once, a REP goes on where it stopped,
// and so does a call into a page that was not executable.
#include "helpers.h"

enum { PAGES = 8, SIZE = PAGES * PAGE };
static char *area, source[SIZE];
static volatile int faults, inconsistent, copying;

static void fix(int sig, siginfo_t *info, void *context) {
  greg_t *r = registers_of(context);
  if (copying)
    inconsistent |=
        r[REG_RDI] + r[REG_RCX] != (greg_t)(area + SIZE) || r[REG_RSI] + r[REG_RCX] != (greg_t)(source + SIZE);
  mprotect((void *)((uintptr_t)info->si_addr & -(uintptr_t)PAGE), PAGE, RWX);
  faults++;
}

int main(void) {
  handle(SIGSEGV, fix, 0);
  area = map_pages(NULL, PAGES, PROT_NONE, 0);
  for (int i = 0; i < 500; i++) {
    mprotect(area, PAGE, PROT_READ);
    __asm__ volatile("stc; adcl $1, %0" : "+m"(*(int *)area) : : "memory");
  }
  check("read, modify, write", faults == 500 && *(int *)area == 1000);

  for (int i = 0; i < SIZE; i++) source[i] = (char)(i % 251);
  mprotect(area, SIZE, PROT_NONE);
  char *to = area, *from = source;
  size_t left = SIZE;
  faults = 0;
  copying = 1;
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(left) : : "memory");
  copying = 0;
  check("rep movsb", faults == PAGES && !inconsistent && !left && !memcmp(area, source, SIZE));

  write_constant_function(area + PAGE - 2, 6);
  mprotect(area, SIZE, RW);
  faults = 0;
  check("fetch across two pages", call(area + PAGE - 2) == 6 && faults == 2);
  return failures != 0;
}
