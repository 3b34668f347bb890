// The low 2 GiB are free for a position-independent program, and code runs there.
#include "helpers.h"

static int runs_at(char *code, int value) {
  if (code == MAP_FAILED) return 0;
  memcpy(code, "\x8b\x05\x01\0\0\0\xc3", 7);  // mov 1(%rip), %eax; ret
  memcpy(code + 7, &value, 4);
  return !mprotect(code, PAGE, RX) && always_returns(code, value);
}

int main(void) {
  const uintptr_t addresses[] = {0x10000, 0x400000, 0x10000000, 0x7ffff000, 0x80000000, 0xfffff000};
  for (int i = 0; i < 6; i++) {
    char *code = map_pages((void *)addresses[i], 1, RW, MAP_FIXED);
    printf("%#lx ", addresses[i]);
    check("fixed", runs_at(code, i));
  }
  char *low = map_pages(NULL, 1, RW, MAP_32BIT);
  check("MAP_32BIT", (uintptr_t)low < 1u << 31 && runs_at(low, 7));
  char *all = map_pages((void *)0x10000, (0x100000000 - 0x10000) / PAGE, RW, MAP_FIXED | MAP_NORESERVE);
  check("one mapping over all of it", runs_at(all, 8) && new_code_runs());
  return failures != 0;
}
