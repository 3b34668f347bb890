// Finds the class of an instruction, and names it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "x86/instruction_class.h"

// Reads at most `size` bytes. Bytes that are no instruction give false, and a class named "invalid" of length 1.
// No displacement or immediate affects the result, except a 3DNow! opcode and the number of an interrupt.
bool classify(const uint8_t *bytes, size_t size, InstructionClass *result);

typedef enum { NAME_OPCODE, NAME_CATEGORY, NAME_EXTENSION, NAME_ISA_SET, NAME_FORM } ClassNaming;

typedef struct {
  char text[96];
} ClassName;

// In lower case: "rep movsb", "stringop", "avx2", "avx512f_512" or "lock add m64, r64".
ClassName class_name(const InstructionClass *class, ClassNaming naming);
// "half", "single", "double" or "extended".
const char *precision_name(Precision precision);
