// Code runs from pages that cannot be read: execute-only ones, and those whose protection key denies access. The
// key's rights last across system calls and new code.
#include "helpers.h"

static char *code;

static void read_code(void) { _exit(*(volatile char *)code); }

int main(void) {
  code = map_pages(NULL, 1, RW, 0);
  write_constant_function(code, 1);
  check("execute-only", !mprotect(code, PAGE, PROT_EXEC) && always_returns(code, 1));
  int key = pkey_alloc(0, 0);
  skip_unless(key >= 0, "protection keys");
  check("reading faults", in_child(read_code) == 128 + SIGSEGV);
  pkey_mprotect(code, PAGE, RWX, key);
  for (int version = 2; version < 5; version++) {
    pkey_set(key, 0);
    write_constant_function(code, version);
    pkey_set(key, PKEY_DISABLE_ACCESS);
    check("rewritten under a key", always_returns(code, version));
  }
  check("rights kept", new_code_runs() && pkey_get(key) == PKEY_DISABLE_ACCESS);
  check("reading faults", in_child(read_code) == 128 + SIGSEGV);
  return failures != 0;
}
