// A function of known cost, for programs whose call paths are checked by arithmetic.
#pragma once

#define KEEP __attribute__((noipa))

// Defines a function in assembly, with an entry in the unwind table.
#define FUNCTION(name, body)                                                                       \
  __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n" body \
          "\n.cfi_endproc\n.size " #name ", . - " #name)

// Runs 2 * laps + 1 instructions.
void spin(int laps) __asm__("spin");
FUNCTION(spin, "1: dec %edi; jnz 1b; ret");
