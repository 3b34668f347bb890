// A program that asks for an executable stack runs trampolines there: in any thread, in pages that the stack grew
// into, and with new code at an address that has run before.
// flags: -z execstack
#include "helpers.h"

__attribute__((noinline)) static int through_trampoline(int value) {
  char code[CONSTANT_FUNCTION_BYTES];
  write_constant_function(code, value);
  __asm__ volatile("" : : "r"(code) : "memory");
  volatile int result = call(code);
  return result;
}

static void *many_trampolines(void *name) {
  int fresh = 1;
  for (int i = 0; i < 300; i++) fresh &= through_trampoline(i) == i;
  check(name, fresh);
  return NULL;
}

__attribute__((noinline)) static void far_down(void) {
  char room[1 << 20];
  many_trampolines("grown stack");
  __asm__ volatile("" : : "r"(room) : "memory");
}

int main(void) {
  pthread_t thread;
  many_trampolines("first thread");
  far_down();
  pthread_create(&thread, NULL, many_trampolines, "second thread");
  pthread_join(thread, NULL);
  return failures != 0;
}
