// Runtimes reserve terabytes, map at addresses of their choice, grow stacks of their own and move the vDSO.
#include "helpers.h"

#include <sys/auxv.h>

static int is_free(uintptr_t address, size_t size) {
  char *at = map_pages((void *)address, size / PAGE, PROT_NONE, MAP_NORESERVE | MAP_FIXED_NOREPLACE);
  if (at != (char *)address) return 0;
  mprotect(at + size - PAGE, PAGE, RWX);
  write_constant_function(at + size - PAGE, 5);
  return always_returns(at + size - PAGE, 5) && munmap(at, size) == 0;
}

int main(void) {
  char *huge = map_pages(NULL, (32UL << 40) / PAGE, PROT_NONE, MAP_NORESERVE);
  check("32 TiB", huge != MAP_FAILED && munmap(huge, 32UL << 40) == 0);
  check("at 4 GiB", is_free(1UL << 32, 1UL << 32));
  check("at Go's arena", is_free(0xc000000000, 1UL << 36));
  for (uintptr_t i = 1; i <= 7; i++) {
    printf("%lu: ", i);
    check("at a multiple of 16 TiB", is_free(i << 44, 1UL << 40));
  }
  check("the whole lower half", is_free(1UL << 20, (1UL << 46) - (1UL << 20)));
  char *stack = map_pages((void *)(1UL << 41), 1, RW, MAP_GROWSDOWN | MAP_FIXED_NOREPLACE);
  stack[-1] = 1;
  check("MAP_GROWSDOWN", stack[-1] == 1);
  char *start = sbrk(0);
  check("a break of 3 GiB", brk(start + (3UL << 30)) == 0 && brk(start) == 0);
  return failures != 0;
}
