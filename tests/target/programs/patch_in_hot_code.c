// Code that has run often sees a patch after a comparison, past a branch, between stores and through the stack pointer,
// and finds the flags and registers as they were.
#include "helpers.h"

typedef long Code(long, long);

#define PUT(code, bytes) ((char *)memcpy(code, bytes, sizeof(bytes) - 1) + sizeof(bytes) - 1)
#define NOP_8 "\x0f\x1f\x84\0\0\0\0\0"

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

// Each stores its second argument at some distance from where its first has put the stack, or rbp.
static const struct {
  const char *name, *bytes;
  int size, distance, loads_rsp;
} STORES[] = {
#define CODE(bytes) bytes, sizeof(bytes) - 1
    {"a move", CODE("\x48\x89\x34\x24"), 0, 0},                          // mov %rsi, (%rsp)
    {"a long block", CODE("\x48\x89\x34\x24" NOP_8 NOP_8 NOP_8), 0, 0},  // the same
    {"a push", CODE("\x56"), -8, 0},                                     // push %rsi
    {"a push after a step", CODE("\x48\x83\xec\x78\x56"), -128, 0},      // sub $120, %rsp; push %rsi
    {"a move from rbp", CODE("\x48\x89\xec\x48\x89\x34\x24"), 0, 1},     // mov %rbp, %rsp; mov %rsi, (%rsp)
};

// The stack is switched in other code, which an indirect jump leaves. `view` is where the code can be written.
static int patches_on_a_new_stack(char *code, char *view, size_t kind) {
  char *next = PUT(view, "\x55\x48\x89\xfd\x48\x89\xe2");         // push %rbp; mov %rdi, %rbp; mov %rsp, %rdx
  if (!STORES[kind].loads_rsp) next = PUT(next, "\x48\x89\xfc");  // mov %rdi, %rsp
  next = PUT(next, "\x48\x8d\x05\x02\0\0\0\xff\xe0");             // lea 2(%rip), %rax; jmp *%rax
  next = (char *)memcpy(next, STORES[kind].bytes, STORES[kind].size) + STORES[kind].size;
  char *constant = PUT(next, "\x48\xb8");            // movabs $0, %rax
  next = PUT(constant, "\0\0\0\0\0\0\0\0\xff\xe1");  // jmp *%rcx
  (void)PUT(next, "\x48\x89\xd4\x5d\xc3");           // mov %rdx, %rsp; pop %rbp; ret
  long (*run)(char *, long, long, char *) = (void *)code, elsewhere[32], sum = 0;
  char *ending = code + (next - view);
  for (int i = 0; i < 9000; i++) sum += run((char *)&elsewhere[16], 5, 0, ending);
  return sum == 0 && run(constant - STORES[kind].distance, 5, 0, ending) == 5;
}

int main(void) {
  char *code = map_pages(NULL, 1, RWX, 0);
  int file = memfd_create("code", 0);
  check("a file for code", ftruncate(file, PAGE) == 0);
  char *shared = mmap(NULL, PAGE, RX, MAP_SHARED, file, 0);
  char *view = mmap(map_pages(NULL, 64, PROT_NONE, 0) + 32 * PAGE, PAGE, PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
  for (size_t kind = 0; kind < sizeof STORES / sizeof *STORES; kind++) {
    size_t place = 2048 + 256 * kind;
    check(STORES[kind].name, patches_on_a_new_stack(code + place, code + place, kind));
    check("the same through another address", patches_on_a_new_stack(shared + place, view + place, kind));
  }
  check("flags, past a branch on registers", keeps_flags(code, 0));
  check("flags, past a load", keeps_flags(code + 256, 1));
  check("between stores", keeps_rcx_between_stores(code + 512));
  check("through rsp", patches_through_rsp(code + 768, 0));
  check("through rsp, after a jump", patches_through_rsp(code + 1024, 1));
  return failures != 0;
}
