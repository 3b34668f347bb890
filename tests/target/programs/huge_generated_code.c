// Code may be one block of 200000 instructions, or 20000 functions behind one indirect call, many of them at
// addresses that agree in their low bits.
#include "helpers.h"

enum { INSTRUCTIONS = 200000, FUNCTIONS = 20000, SPARSE = 64, STRIDE = 1 << 24 };

static int all_return_their_number(size_t count, size_t stride) {
  char *code = map_pages(NULL, count * stride / PAGE + 1, RW, MAP_NORESERVE);
  int right = 1;
  for (size_t i = 0; i < count; i++) write_constant_function(code + i * stride, (int)i);
  mprotect(code, count * stride, RX);
  for (size_t i = 0; i < 3 * count; i++) right &= call(code + i % count * stride) == (int)(i % count);
  munmap(code, count * stride);
  return right;
}

int main(void) {
  char *code = map_pages(NULL, 2 * INSTRUCTIONS / PAGE + 2, RW, 0), *at = code;
  at = mempcpy(at, "\x31\xc0", 2);                                         // xor %eax, %eax
  for (int i = 0; i < INSTRUCTIONS; i++) at = mempcpy(at, "\xff\xc0", 2);  // inc %eax
  *at++ = '\xc3';
  mprotect(code, at - code, RX);
  for (int i = 0; i < 2; i++) check("one block", call(code) == INSTRUCTIONS);
  check("many functions", all_return_their_number(FUNCTIONS, 7));
  check("same low bits", all_return_their_number(SPARSE, STRIDE));
  return failures != 0;
}
