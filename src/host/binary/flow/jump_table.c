// The few instruction forms that lead to a jump through a table:
//   lea rdx, [rip + table]; movsxd rax, [rdx + rax*4]; add rax, rdx; jmp rax
//   lea rdx, [rax*4]; lea rax, [rip + table]; mov eax, [rdx + rax]; cdqe; lea rdx, [rip + table]; add rax, rdx; jmp rax
//   jmp [table + rax*8], or mov rax, [table + rax*8]; jmp rax
#include "binary/flow/jump_table.h"

enum {
  OPCODE_ADD_TO = 0x01,
  OPCODE_ADD_FROM = 0x03,
  OPCODE_COMPARE_AL = 0x3c,
  OPCODE_COMPARE_EAX = 0x3d,
  OPCODE_MOVSXD = 0x63,
  OPCODE_IMMEDIATE_BYTE = 0x80,
  OPCODE_IMMEDIATE = 0x81,
  OPCODE_IMMEDIATE_SHORT = 0x83,
  OPCODE_MOVE_TO = 0x89,
  OPCODE_MOVE_FROM = 0x8b,
  OPCODE_LEA = 0x8d,
  OPCODE_CDQE = 0x98,
};
enum { EXTENSION_COMPARE = 7 };
enum { IF_BELOW = 2, IF_BELOW_OR_EQUAL = 6 };  // the lowest bit negates a condition

typedef struct {
  uint8_t opcode;
  Register reg;
  Register other;  // NO_REGISTER when the second operand is in memory
  Register base;
  Register index;
  unsigned scale;
  int32_t displacement;  // only without a base
  bool has_displacement;
} Operands;

typedef struct {
  Holding holding;
  ElfAddress table;
} Value;

static Operands operands_of(const Instruction *instruction, const uint8_t *bytes) {
  size_t at = instruction->prefix_length;
  Operands operands = {bytes[at], NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER, .scale = 1};
  if (instruction->modrm_offset != at + 1) return operands;
  unsigned rex = at && (bytes[at - 1] & 0xf0) == 0x40 ? bytes[at - 1] : 0;
  unsigned modrm = bytes[at + 1];
  operands.reg = (modrm >> 3 & 7) | (rex & 4) << 1;
  if (modrm >= 0xc0) operands.other = (modrm & 7) | (rex & 1) << 3;
  if (modrm >= 0xc0 || (modrm & 7) != RSP) return operands;
  unsigned sib = bytes[at + 2];
  operands.scale = 1U << (sib >> 6);
  operands.index = (sib >> 3 & 7) | (rex & 2) << 2;
  if (operands.index == RSP) operands.index = NO_REGISTER;
  operands.has_displacement = modrm >= 0x80 || (modrm >= 0x40 && bytes[at + 3]);
  if (modrm < 0x40 && (sib & 7) == RBP)
    memcpy(&operands.displacement, bytes + at + 3, sizeof operands.displacement);
  else
    operands.base = (sib & 7) | (rex & 1) << 3;
  return operands;
}

static Value value_in(const PathState *state, Register reg) {
  return reg == NO_REGISTER ? (Value){0} : (Value){state->holdings[reg], state->tables[reg]};
}

static Value loaded(const PathState *state, const Operands *operands) {
  if (operands->other != NO_REGISTER) return value_in(state, operands->other);
  if (operands->index == NO_REGISTER || operands->has_displacement) return (Value){0};
  if (operands->base == NO_REGISTER)
    return operands->scale == 8 ? (Value){HOLDS_POINTER, (ElfAddress)operands->displacement} : (Value){0};
  Value base = value_in(state, operands->base);
  if (base.holding != HOLDS_ADDRESS && operands->scale == 1) base = value_in(state, operands->index);
  if (base.holding != HOLDS_ADDRESS) return (Value){0};
  return (Value){operands->scale == 8 ? HOLDS_POINTER : HOLDS_OFFSET, base.table};
}

static Value sum(Value a, Value b) {
  bool fits = (a.holding == HOLDS_ADDRESS && b.holding == HOLDS_OFFSET) ||
              (a.holding == HOLDS_OFFSET && b.holding == HOLDS_ADDRESS);
  return fits && a.table == b.table ? (Value){HOLDS_TARGET, a.table} : (Value){0};
}

static Value result_of(const PathState *state, const Operands *operands, const Instruction *instruction,
                       ElfAddress address, Register *destination) {
  *destination =
      operands->opcode == OPCODE_ADD_TO || operands->opcode == OPCODE_MOVE_TO ? operands->other : operands->reg;
  switch (operands->opcode) {
    case OPCODE_LEA:
      if (instruction->traits & TRAIT_RIP_RELATIVE)
        return (Value){HOLDS_ADDRESS, instruction_target(instruction, address)};
      return sum(value_in(state, operands->base), value_in(state, operands->index));
    case OPCODE_ADD_TO:
    case OPCODE_ADD_FROM:
      return sum(value_in(state, operands->reg), value_in(state, operands->other));
    case OPCODE_MOVE_TO:
      return value_in(state, operands->reg);
    case OPCODE_MOVE_FROM:
    case OPCODE_MOVSXD:
      return loaded(state, operands);
    case OPCODE_CDQE:
      *destination = RAX;
      return value_in(state, RAX);
    default:
      *destination = NO_REGISTER;
      return (Value){0};
  }
}

static uint64_t constant_compared(const Operands *operands, const Instruction *instruction, const uint8_t *bytes) {
  uint8_t opcode = operands->opcode;
  bool is_group = opcode == OPCODE_IMMEDIATE_BYTE || opcode == OPCODE_IMMEDIATE || opcode == OPCODE_IMMEDIATE_SHORT;
  if (is_group ? (operands->reg & 7) != EXTENSION_COMPARE : opcode != OPCODE_COMPARE_AL && opcode != OPCODE_COMPARE_EAX)
    return 0;
  size_t size = opcode != OPCODE_IMMEDIATE && opcode != OPCODE_COMPARE_EAX ? 1 : bytes[0] == 0x66 ? 2 : 4;
  return 1 + read_unsigned(&(Reader){.rest = {bytes + instruction->length - size, size}}, size);
}

static unsigned condition_of(const Instruction *branch, const uint8_t *bytes) {
  const uint8_t *opcode = bytes + branch->prefix_length;
  return opcode[opcode[0] == 0x0f] & 15;
}

// `condition` holds from here on.
static void assume(PathState *state, unsigned condition) {
  if (condition == IF_BELOW_OR_EQUAL && state->compared)
    state->bound = state->compared;
  else if (condition == IF_BELOW && state->compared)
    state->bound = state->compared - 1;
  else
    state->bound = 0;
}

void path_step(PathState *state, const Instruction *instruction, const uint8_t *bytes, ElfAddress address) {
  if (instruction->flow == FLOW_BRANCH) assume(state, condition_of(instruction, bytes) ^ 1);
  if (instruction->flow != FLOW_NONE) {
    if (!flow_is_conditional(instruction->flow) && instruction->flow != FLOW_JUMP) state->bound = state->compared = 0;
    return;
  }
  Operands operands = operands_of(instruction, bytes);
  Register destination;
  Value value = result_of(state, &operands, instruction, address, &destination);
  for (RegisterSet killed = instruction->kills & ALL_REGISTERS; killed; killed &= killed - 1)
    state->holdings[__builtin_ctz(killed)] = HOLDS_UNKNOWN;
  if (destination != NO_REGISTER) {
    state->holdings[destination] = value.holding;
    state->tables[destination] = value.table;
  }
  if (instruction->kills & ALL_FLAGS) state->compared = constant_compared(&operands, instruction, bytes);
}

PathState path_taken(const PathState *state, const Instruction *branch, const uint8_t *bytes) {
  PathState taken = *state;
  if (branch->flow == FLOW_BRANCH) assume(&taken, condition_of(branch, bytes));
  return taken;
}

JumpTable jump_table_of(const PathState *state, const Instruction *jump, const uint8_t *bytes) {
  Operands operands = operands_of(jump, bytes);
  Value value = loaded(state, &operands);
  if (value.holding != HOLDS_TARGET && value.holding != HOLDS_POINTER) return (JumpTable){0};
  return (JumpTable){value.table, value.holding == HOLDS_TARGET ? 4 : 8, state->bound};
}

ElfAddress data_referred_to(const Instruction *instruction, const uint8_t *bytes, ElfAddress address) {
  if (instruction->traits & TRAIT_RIP_RELATIVE) return instruction_target(instruction, address);
  return (ElfAddress)operands_of(instruction, bytes).displacement;
}

ElfAddress jump_table_target(const Binary *binary, const JumpTable *table, uint64_t index) {
  Reader reader = {.rest = binary_bytes_from(binary, table->address + index * table->entry_size)};
  uint64_t entry = read_unsigned(&reader, table->entry_size);
  if (reader.failed) return 0;
  return table->entry_size == 8 ? entry : table->address + (uint64_t)(int64_t)(int32_t)entry;
}
