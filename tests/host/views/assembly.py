"""What the assembly programs of these tests start with, and the flags that build them without a C library."""
BARE = ["-nostdlib", "-static"]
START = """
.intel_syntax noprefix
.macro function name
.globl \\name; .type \\name, @function; \\name:
.endm
.macro leave_program
  mov eax, 60; xor edi, edi; syscall
.endm
.lcomm data, 4096
"""
