// The one system call instruction behind kernel.h.
  .intel_syntax noprefix
  .text
  .globl kernel_call, kernel_call_return
  .hidden kernel_call, kernel_call_return
  .type kernel_call, @function
kernel_call:
  .cfi_startproc
  mov rax, rdi
  mov rdi, rsi
  mov rsi, rdx
  mov rdx, rcx
  mov r10, r8
  mov r8, r9
  mov r9, [rsp + 8]
  syscall
kernel_call_return:
  ret
  .cfi_endproc
  .size kernel_call, . - kernel_call
  .section .note.GNU-stack, "", @progbits
