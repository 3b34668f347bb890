// Code that has run changes by read, process_vm_writev, a string instruction, or a store just before it.
#include "helpers.h"

#include <sys/uio.h>

int main(void) {
  char *code = map_pages(NULL, 1, RWX, 0), next[CONSTANT_FUNCTION_BYTES];
  write_constant_function(code, 1);
  check("first", always_returns(code, 1));
  int ends[2];
  pipe(ends);
  write_constant_function(next, 2);
  write(ends[1], next, sizeof next);
  read(ends[0], code, sizeof next);
  check("read", always_returns(code, 2));
  write_constant_function(next, 3);
  if (process_vm_writev(getpid(), &(struct iovec){next, sizeof next}, 1, &(struct iovec){code, sizeof next}, 1, 0) < 0)
    write_constant_function(code, 3);
  check("process_vm_writev", always_returns(code, 3));

  // mov %edi, %eax; lea 8(%rip), %rdi; mov $1, %ecx; rep stosb; mov $0, %eax; ret
  memcpy(code, "\x89\xf8\x48\x8d\x3d\x08\0\0\0\xb9\1\0\0\0\xf3\xaa\xb8\0\0\0\0\xc3", 22);
  int same = 1;
  for (int i = 0; i < 20000; i++) same &= ((int (*)(int))code)(i) == i % 256;
  check("rep stosb into the next instruction", same);

  // xor %eax, %eax; lea 8(%rip), %rsi; mov $1, %edx; syscall; mov $0, %eax; ret
  memcpy(code, "\x31\xc0\x48\x8d\x35\x08\0\0\0\xba\1\0\0\0\x0f\x05\xb8\0\0\0\0\xc3", 22);
  for (unsigned char i = 0; i < 200; i++) same &= write(ends[1], &i, 1) == 1 && ((int (*)(int))code)(ends[0]) == i;
  check("read into the next instruction", same);

  // mov %rsp, %rdx; lea 8(%rip), %rsp; call 1f; 1: movabs $0, %rax; mov %rdx, %rsp; ret
  memcpy(code, "\x48\x89\xe2\x48\x8d\x25\x0f\0\0\0\xe8\0\0\0\0\x48\xb8\0\0\0\0\0\0\0\0\x48\x89\xd4\xc3", 29);
  check("a call pushes into the next instruction", ((char *(*)(void))code)() == code + 15);
  return failures != 0;
}
