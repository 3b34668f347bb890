// What the translator and the importer need to know about an instruction.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_INSTRUCTION_BYTES = 15 };

typedef enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15, NO_REGISTER } Register;

// Bit N stands for register N; two more bits stand for the arithmetic flags.
typedef uint32_t RegisterSet;
enum {
  ALL_REGISTERS = 0xffff,
  CARRY_FLAG = 1 << 16,
  OTHER_FLAGS = 1 << 17,  // OF, SF, ZF, AF and PF: those that `inc` writes
  ALL_FLAGS = CARRY_FLAG | OTHER_FLAGS,
};

typedef enum {
  FLOW_NONE,
  FLOW_BRANCH,        // jcc
  FLOW_COUNT_BRANCH,  // jrcxz and the loop family
  FLOW_JUMP,
  FLOW_CALL,
  FLOW_INDIRECT_JUMP,
  FLOW_INDIRECT_CALL,
  FLOW_RETURN,
  FLOW_SYSCALL,
  FLOW_SYSCALL_32,  // int $0x80
  FLOW_XBEGIN,
  FLOW_FAR,   // far jumps, calls and returns, iret and sysenter
  FLOW_TRAP,  // always raises a signal: ud2, hlt, int3 and other interrupts
} Flow;

typedef enum {
  TRAIT_MAY_FAULT = 1 << 0,
  TRAIT_STORES = 1 << 1,
  TRAIT_RIP_RELATIVE = 1 << 2,  // `relative` is the displacement
  TRAIT_LEA = 1 << 3,
  TRAIT_REP = 1 << 4,             // a repeated string instruction
  TRAIT_GS_OPERAND = 1 << 5,      // accesses memory through GS
  TRAIT_GS_STATE = 1 << 6,        // reads or writes the GS base, or loads its selector
  TRAIT_SWITCHES_STACK = 1 << 7,  // sets rsp to other than an offset from rsp or rbp
  TRAIT_CONDITIONAL_MOVE = 1 << 8,
  TRAIT_ADDRESS_32 = 1 << 9,  // has the 0x67 prefix
  TRAIT_NOP = 1 << 10,        // endbr64 too
  TRAIT_POPS_FLAGS = 1 << 11,
  TRAIT_CPUID = 1 << 12,
  TRAIT_XGETBV = 1 << 13,
  TRAIT_READS_TICKS = 1 << 14,  // rdtsc or rdtscp
  TRAIT_UNSTEADY = 1 << 15,     // rdpid, rdrand or rdseed
  TRAIT_PAUSE = 1 << 16,
  TRAIT_COMPARES = 1 << 17,  // cmp or test
} Trait;

typedef struct {
  uint8_t length;
  uint8_t flow;           // Flow
  uint8_t prefix_length;  // legacy prefixes and REX
  uint8_t modrm_offset;   // 0 without one
  uint32_t traits;        // Trait bits
  uint16_t touches;       // every general register that it may read or write
  uint16_t writes;        // those that it may write
  RegisterSet reads;      // those whose old value may matter
  RegisterSet kills;      // those that it always overwrites whole
  int32_t relative;       // from its end to a direct branch's target, or to a RIP-relative operand
} Instruction;

// An instruction with its bytes and its original address.
typedef struct {
  const Instruction *instruction;
  const uint8_t *bytes;
  uint64_t address;
} Located;

static inline bool flow_is_conditional(Flow flow) { return flow == FLOW_BRANCH || flow == FLOW_COUNT_BRANCH; }
static inline bool flow_is_call(Flow flow) { return flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL; }
static inline bool flow_is_direct(Flow flow) { return flow >= FLOW_BRANCH && flow <= FLOW_CALL; }

// The target of a direct branch or of a RIP-relative operand.
static inline uint64_t instruction_target(const Instruction *instruction, uint64_t address) {
  return address + instruction->length + (uint64_t)(int64_t)instruction->relative;
}
