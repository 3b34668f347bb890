// Reads one of the target's vector registers in a callout, where they are still in place.
  .intel_syntax noprefix

// Each stub takes 16 bytes, and each bank has room for 32, in the order of RegisterBank.
.macro bank operation, prefix, first, end
  .set number, \first
  .rept \end - \first
    .altmacro
    stub \operation, \prefix, %number
    .noaltmacro
    .set number, number + 1
  .endr
.endm

.macro stub operation, prefix, number
  \operation [rdi], \prefix\number
  ret
  .balign 16
.endm

  .text
  .globl registers_read_vector
  .hidden registers_read_vector
  .type registers_read_vector, @function
// void registers_read_vector(Vector *to, unsigned bank, unsigned number)
registers_read_vector:
  shl esi, 5
  add esi, edx
  shl esi, 4
  lea rax, [rip + stubs]
  add rax, rsi
  jmp rax

  .balign 512
stubs:
  bank kmovq, k, 0, 8
  .balign 512
  bank movq, mm, 0, 8
  .balign 512
  bank movdqu, xmm, 0, 16
  bank vmovdqu64, xmm, 16, 32
  bank vmovdqu, ymm, 0, 16
  bank vmovdqu64, ymm, 16, 32
  bank vmovdqu64, zmm, 0, 32

  .section .note.GNU-stack, "", @progbits
