// int $0x80 takes 32-bit call numbers and argument registers, and keeps rcx, r11 and the flags.
#include "helpers.h"

enum { EXIT_32 = 1, WRITE_32 = 4, CLOSE_32 = 6, GETPID_32 = 20 };
static int kept;

static int syscall_32(long number, long first, const void *second, long third) {
  register long r11 __asm__("r11") = 11;
  const void *rcx = second;
  char carry;
  __asm__ volatile("stc; int $0x80"
                   : "+a"(number), "+c"(rcx), "+r"(r11), "=@ccc"(carry)
                   : "b"(first), "d"(third)
                   : "memory");
  kept = rcx == second && r11 == 11 && carry;
  return (int)number;
}

static void leave(void) { syscall_32(EXIT_32, 33, NULL, 0); }

int main(void) {
  skip_unless(in_child(leave) == 33, "32-bit system calls");
  char *low = map_pages(NULL, 1, RW, MAP_32BIT);
  memcpy(low, "low\n", 5);
  check("getpid", syscall_32(GETPID_32, 0, low, 0) == getpid() && kept);
  check("write", syscall_32(WRITE_32, 1, low, 4) == 4 && kept);
  check("error", syscall_32(CLOSE_32, -1, NULL, 0) == -EBADF && kept);
  return failures != 0;
}
