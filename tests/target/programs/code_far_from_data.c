// RIP-relative operands reach 2 GiB to either side of code that has no free address space nearby, and pieces of
// code more than 4 GiB apart call each other.
#include "helpers.h"

#define GIB (1L << 30)

static char *append(char *code, const char *bytes, size_t size) { return (char *)memcpy(code, bytes, size) + size; }

// Appends an instruction that has a displacement to `data` and then `tail` bytes of immediate, all ones.
static char *relative(char *code, const char *opcode, const char *data, size_t tail) {
  code = append(code, opcode, strlen(opcode));
  int32_t displacement = (int32_t)(data - (code + 4 + tail));
  return append(append(code, (char *)&displacement, 4), "\1\1\1\1", tail);
}

int main(void) {
  char *space = map_pages(NULL, 12 * GIB / PAGE, PROT_NONE, MAP_NORESERVE);
  skip_unless(space != MAP_FAILED, "12 GiB of address space");
  char *code = map_pages(space + 6 * GIB, 1, RW, MAP_FIXED), *remote = map_pages(space, 1, RW, MAP_FIXED);
  char *above = map_pages(code + 2 * GIB - PAGE, 1, RW, MAP_FIXED);
  char *below = map_pages(code - 2 * GIB + PAGE, 1, RW, MAP_FIXED);
  write_constant_function(remote, 0x40);
  memcpy(above + 16, &remote, 8);
  below[0] = 2;
  char *at = relative(code, "\xff\x15", above + 16, 0);  // call *remote
  at = relative(at, "\xc7\x05", above, 4);               // movl $0x01010101, above
  at = relative(at, "\x03\x05", above, 0);               // add above, %eax
  at = relative(at, "\x02\x25", below, 0);               // add below, %ah
  at = relative(at, "\x48\x8d\x15", below, 0);           // lea below, %rdx
  at = append(at, "\x02\x02", 2);                        // add (%rdx), %al
  at = relative(at, "\xff\x35", below, 0);               // push below
  at = relative(at, "\x8f\x05", above + 8, 0);           // pop above + 8
  append(at, "\xc3", 1);
  mprotect(code, PAGE, RX);
  mprotect(remote, PAGE, RX);
  check("result", always_returns(code, 0x01010343));
  check("stores", above[3] == 1 && above[8] == 2);
  return failures != 0;
}
