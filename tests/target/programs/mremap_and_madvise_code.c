// mremap moves code over other code, and MADV_DONTNEED brings a file's own code back.
#include "helpers.h"

static char *moved, *replaced;

static char *function_returning(int value) {
  char *code = map_pages(NULL, 1, RW, 0);
  write_constant_function(code, value);
  mprotect(code, PAGE, RX);
  return code;
}

static void call_old_address(void) { call(moved); }

int main(void) {
  moved = function_returning(1);
  replaced = function_returning(2);
  check("before", always_returns(moved, 1) && always_returns(replaced, 2));
  check("moved", mremap(moved, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, replaced) == replaced && call(replaced) == 1);
  map_pages(moved, 1, PROT_NONE, MAP_FIXED_NOREPLACE);
  check("old address faults", in_child(call_old_address) == 128 + SIGSEGV);

  int file = memfd_create("code", 0);
  if (write(file, replaced, PAGE) != PAGE) return 2;
  char *copy = mmap(NULL, PAGE, RW, MAP_PRIVATE, file, 0);
  write_constant_function(copy, 3);
  mprotect(copy, PAGE, RX);
  check("private copy", always_returns(copy, 3));
  check("discarded", !madvise(copy, PAGE, MADV_DONTNEED) && always_returns(copy, 1));
  return failures != 0;
}
