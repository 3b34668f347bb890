// Code that has run often sees a patch after a comparison, past a branch, between stores and through the stack pointer,
// and finds the flags and registers as they were.
#include "helpers.h"

typedef long Code(long, long);

#define PUT(code, bytes) ((char *)memcpy(code, bytes, sizeof(bytes) - 1) + sizeof(bytes) - 1)

static long after_many_runs(char *code, long first, long second) {
  long result = 0;
  for (int i = 0; i < 9000; i++) result = ((Code *)code)(first, second);
  return result;
}

// The code that follows two branches comes to read the flags of the comparison before them.
static int keeps_flags(char *code, int touches_memory) {
  char *next = PUT(code, "\x49\x89\xfa\x49\x89\xf3");         // mov %rdi, %r10; mov %rsi, %r11
  if (touches_memory) next = PUT(next, "\x48\x8b\x04\x24");   // mov (%rsp), %rax
  char *patched = PUT(next, "\x4d\x39\xda\x74\x40\x70\x3e");  // cmp %r11, %r10; je away; jo away
  (void)PUT(patched, "\x31\xc0\xc3");                         // xor %eax, %eax; ret
  long before = after_many_runs(code, 1, 2);
  (void)PUT(patched, "\x9c\x58");  // pushf; pop %rax
  enum { ARITHMETIC = 0x8d5, OF_ONE_LESS_TWO = 0x95 };
  return before == 0 && (((Code *)code)(1, 2) & ARITHMETIC) == OF_ONE_LESS_TWO;
}

// Each store goes to the first argument, which at last is the constant after the third.
static int keeps_rcx_between_stores(char *code) {
  char *next = PUT(code, "\xb9\x07\0\0\0\x89\x37\x89\x37");  // mov $7, %ecx; mov %esi, (%rdi); mov %esi, (%rdi)
  next = PUT(next, "\xff\xc1\x89\x37\xb8");                  // inc %ecx; mov %esi, (%rdi); mov $0, %eax
  (void)PUT(next, "\0\0\0\0\x01\xc8\xc3");                   // add %ecx, %eax; ret
  int elsewhere;
  return after_many_runs(code, (long)&elsewhere, 100) == 8 && ((Code *)code)((long)next, 100) == 108;
}

// With the first argument for its stack, it stores there. The store may be in a block of its own.
static int patches_through_rsp(char *code, int jumps) {
  char *next = PUT(code, "\x48\x87\xfc");       // xchg %rdi, %rsp
  if (jumps) next = PUT(next, "\xeb\0");        // jmp .+2
  next = PUT(next, "\x89\x34\x24\xb8");         // mov %esi, (%rsp); mov $0, %eax
  (void)PUT(next, "\0\0\0\0\x48\x87\xfc\xc3");  // xchg %rdi, %rsp; ret
  int elsewhere;
  return after_many_runs(code, (long)&elsewhere, 5) == 0 && ((Code *)code)((long)next, 5) == 5;
}

int main(void) {
  char *code = map_pages(NULL, 1, RWX, 0);
  check("flags, past a branch on registers", keeps_flags(code, 0));
  check("flags, past a load", keeps_flags(code + 256, 1));
  check("between stores", keeps_rcx_between_stores(code + 512));
  check("through rsp", patches_through_rsp(code + 768, 0));
  check("through rsp, after a jump", patches_through_rsp(code + 1024, 1));
  return failures != 0;
}
