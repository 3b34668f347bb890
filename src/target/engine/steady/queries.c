// cpuid and xgetbv describe the model of the run's level. rdtsc, rdtscp, rdpid, rdrand and rdseed repeat in every run.
#include "engine/steady/queries.h"

#include <string.h>

#include "engine/linux/signals.h"
#include "engine/steady/clocks.h"
#include "engine/steady/random.h"
#include "x86/model.h"

// The byte after 0x0f, and for GROUP_7 the one after that.
enum { GROUP_7 = 0x01, RDTSC = 0x31, CPUID = 0xa2, XGETBV = 0xd0 };
enum { OPERAND_SIZE_PREFIX = 0x66, RDPID_PREFIX = 0xf3, REX_W = 8, REX_B = 1, ARITHMETIC_FLAGS = 0x8d5, CARRY = 1 };

static void set_pair(uint64_t *general, uint64_t value) {
  general[RAX] = (uint32_t)value;
  general[RDX] = value >> 32;
}

static void describe_processor(uint64_t *general) {
  Cpuid answer = model_cpuid(run.cpu_level, (uint32_t)general[RAX], (uint32_t)general[RCX]);
  general[RAX] = answer.eax;
  general[RBX] = answer.ebx;
  general[RCX] = answer.ecx;
  general[RDX] = answer.edx;
}

static bool read_vector_features(Thread *thread) {
  bool exists = (uint32_t)thread->registers.general[RCX] <= 1;  // those that are enabled, and those that may be in use
  if (exists)
    set_pair(thread->registers.general, model_vector_features(run.cpu_level));
  else
    signals_raise_data_fault(thread, (TargetAddress)1 << 63);  // a general protection fault
  return exists;
}

// rdrand, rdseed and rdpid share an opcode.
static void read_into_register(Thread *thread, const Instruction *instruction, const uint8_t *bytes) {
  size_t prefixes = instruction->prefix_length;
  unsigned rex = prefixes && (bytes[prefixes - 1] & 0xf0) == 0x40 ? bytes[prefixes - 1] : 0;
  uint64_t *target = &thread->registers.general[(bytes[instruction->modrm_offset] & 7) | (rex & REX_B) << 3];
  if (memchr(bytes, RDPID_PREFIX, prefixes)) {
    *target = 0;
    return;
  }
  uint64_t value = random_next(thread);
  if (rex & REX_W)
    *target = value;
  else if (memchr(bytes, OPERAND_SIZE_PREFIX, prefixes))
    *target = (*target & ~(uint64_t)UINT16_MAX) | (uint16_t)value;
  else
    *target = (uint32_t)value;
  thread->registers.flags = (thread->registers.flags & ~(uint64_t)ARITHMETIC_FLAGS) | CARRY;
}

bool queries_emulate(Thread *thread, const Instruction *instruction, const uint8_t *bytes) {
  uint64_t *general = thread->registers.general;
  const uint8_t *opcode = bytes + instruction->prefix_length + 1;
  if (opcode[0] == GROUP_7 && opcode[1] == XGETBV) return read_vector_features(thread);
  if (opcode[0] == GROUP_7) general[RCX] = 0;  // rdtscp's number of the processor
  if (opcode[0] == CPUID)
    describe_processor(general);
  else if (opcode[0] == RDTSC || opcode[0] == GROUP_7)
    set_pair(general, clocks_read_ticks(thread));
  else
    read_into_register(thread, instruction, bytes);
  return true;
}
