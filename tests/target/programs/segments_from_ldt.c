// FS and GS take their bases from selectors that the program made with modify_ldt.
#include "helpers.h"

#include <asm/ldt.h>
#include <asm/prctl.h>

int main(void) {
  long *data = (long *)map_pages(NULL, 1, RW, MAP_32BIT), value, own_base, selector;
  struct user_desc segment = {.entry_number = 1, .base_addr = (uintptr_t)data, .limit = PAGE, .seg_32bit = 1};
  skip_unless(syscall(SYS_modify_ldt, 0x11, &segment, sizeof segment) == 0, "modify_ldt");
  data[1] = 42;
  __asm__ volatile("rdfsbase %1; mov %k2, %%fs; jmp 1f; 1: mov %%fs:8, %0; mov %k3, %%fs; wrfsbase %1"
                   : "=&r"(value), "=&r"(own_base)
                   : "r"(15), "r"(0)
                   : "memory");
  check("FS", value == 42);
  __asm__ volatile("mov %k2, %%gs; mov %%gs:8, %0; mov %%gs, %1" : "=r"(value), "=r"(selector) : "r"(15) : "memory");
  check("GS", value == 42 && new_code_runs());
  check("its selector", selector == 15);
  return failures != 0;
}
