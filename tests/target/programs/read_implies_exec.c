// With the READ_IMPLIES_EXEC personality, code runs from any readable memory that is mapped afterwards.
#include "helpers.h"

#include <sys/personality.h>

static int runs(char *code, int value) {
  write_constant_function(code, value);
  return always_returns(code, value);
}

int main(void) {
  char *earlier = map_pages(NULL, 1, RW, 0);
  skip_unless(personality(READ_IMPLIES_EXEC) != -1, "personality");
  check("mmap", runs(map_pages(NULL, 1, RW, 0), 1));
  mprotect(earlier, PAGE, RW);
  check("mprotect", runs(earlier, 2) && runs(earlier, 3));
  check("brk", runs((char *)sbrk(3 * PAGE) + PAGE, 4));
  return failures != 0;
}
