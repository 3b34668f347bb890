// What an instruction is, for the instruction mix: its operand kinds, memory accesses and arithmetic.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_VISIBLE_OPERANDS = 5 };

typedef enum {
  CLASS_STACK_READ = 1 << 0,  // through rsp
  CLASS_STACK_WRITE = 1 << 1,
  CLASS_FRAME_READ = 1 << 2,  // through rbp, which may or may not be a frame pointer
  CLASS_FRAME_WRITE = 1 << 3,
  CLASS_IPREL_READ = 1 << 4,
  CLASS_IPREL_WRITE = 1 << 5,
  CLASS_ATOMIC = 1 << 6,
  CLASS_REP = 1 << 7,           // a repeated string instruction: its accesses are those of one repetition
  CLASS_PREDICATED = 1 << 8,    // CMOVcc, FCMOVcc or REP
  CLASS_MASKED = 1 << 9,        // an AVX-512 mask chooses its lanes
  CLASS_FMA = 1 << 10,          // a fused multiply and add
  CLASS_SETS_FRAME = 1 << 11,   // mov rbp, rsp, or enter
  CLASS_SCALAR_SIMD = 1 << 12,  // works on one floating-point value in a vector register
  CLASS_BRANCH = 1 << 13,       // a jump, call or return
  CLASS_SYSCALL = 1 << 14,      // syscall, or int 0x80
} ClassTrait;

typedef enum { PRECISION_NONE, PRECISION_HALF, PRECISION_SINGLE, PRECISION_DOUBLE, PRECISION_EXTENDED } Precision;

// It has no padding, so equal classes have equal bytes.
typedef struct {
  uint16_t mnemonic, prefix, category, extension, isa_set;  // private: see class_name
  struct {
    uint16_t kind, bits;
  } operands[MAX_VISIBLE_OPERANDS];  // private too
  uint16_t length;
  uint16_t traits;                   // ClassTrait bits
  uint16_t read_size, write_size;    // in bytes, of a memory operand; 0 without one
  uint16_t read_count;               // of such operands: 2 for a string comparison
  uint16_t precision, lanes, flops;  // all 0 unless it is floating-point arithmetic
  uint16_t vector_bits;              // 0 for what scalar code also does with vector registers
} InstructionClass;
