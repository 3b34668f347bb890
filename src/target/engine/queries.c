// cpuid and xgetbv describe the model of the run's level, or else as much of the host as census can run. In a
// reproducible run, rdtsc, rdtscp, rdpid, rdrand and rdseed repeat.
#include "engine/queries.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/kernel.h"
#include "engine/cache/flush.h"
#include "engine/cpu.h"
#include "engine/linux/signals.h"
#include "engine/steady/clocks.h"
#include "engine/steady/random.h"
#include "engine/steady/steady.h"
#include "x86/features.h"

enum { RDTSC = 0x31 };  // after 0x0f
enum { OPERAND_SIZE_PREFIX = 0x66, RDPID_PREFIX = 0xf3, REX_W = 8, REX_B = 1, ARITHMETIC_FLAGS = 0x8d5, CARRY = 1 };

static void set_pair(uint64_t *general, uint64_t value) {
  general[RAX] = (uint32_t)value;
  general[RDX] = value >> 32;
}

static bool raise_protection_fault(Thread *thread) {
  signals_raise_data_fault(thread, (TargetAddress)1 << 63);
  return false;
}

static Cpuid host_cpuid(uint32_t leaf, uint32_t subleaf) {
  Cpuid answer;
  __cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
  return features_keep_known(leaf, subleaf, answer);
}

static void describe_processor(uint64_t *general) {
  uint32_t leaf = (uint32_t)general[RAX], subleaf = (uint32_t)general[RCX];
  Cpuid answer = run.plan.cpu ? model_cpuid(run.plan.cpu, leaf, subleaf) : host_cpuid(leaf, subleaf);
  // Valgrind's processor has these too, and libraries choose their routines by them. ERMS only promises speed.
  enum { HAS_ERMS = 1 << 9 };
  if (run.plan.stand_in.tool && leaf == 1) answer.ecx |= host_cpuid(leaf, subleaf).ecx & (bit_AES | bit_PCLMUL);
  if (run.plan.stand_in.tool && leaf == 7 && subleaf == 0) answer.ebx |= HAS_ERMS;
  general[RAX] = answer.eax;
  general[RBX] = answer.ebx;
  general[RCX] = answer.ecx;
  general[RDX] = answer.edx;
}

// Register 0 has those that are enabled, and register 1 those that may be in use.
static bool read_vector_features(Thread *thread) {
  uint32_t index = (uint32_t)thread->registers.general[RCX];
  if (index > 1) return raise_protection_fault(thread);
  uint64_t features = cpu.vector_features;
  if (index == 1) memcpy(&features, thread->vector_state + VECTOR_HEADER, sizeof features);
  set_pair(thread->registers.general,
           run.plan.cpu ? model_vector_features(run.plan.cpu) : features & KNOWN_VECTOR_FEATURES);
  return true;
}

static void read_ticks(Thread *thread, bool names_processor) {
  uint32_t processor = 0;
  set_pair(thread->registers.general, steady_is_on()    ? clocks_read_ticks(thread)
                                      : names_processor ? __builtin_ia32_rdtscp(&processor)
                                                        : __builtin_ia32_rdtsc());
  if (names_processor) thread->registers.general[RCX] = processor;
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

uint32_t queries_to_emulate(void) {
  bool hides_state = run.plan.cpu || (cpu.vector_features & ~(uint64_t)KNOWN_VECTOR_FEATURES);
  return TRAIT_CPUID | (hides_state ? TRAIT_XGETBV : 0) | (steady_is_on() ? TRAIT_READS_TICKS | TRAIT_UNSTEADY : 0);
}

bool queries_emulate(Thread *thread, const Instruction *instruction, const uint8_t *bytes) {
  if (instruction->traits & thread->forbidden_traits) return raise_protection_fault(thread);
  if (instruction->traits & TRAIT_XGETBV) return read_vector_features(thread);
  if (instruction->traits & TRAIT_CPUID)
    describe_processor(thread->registers.general);
  else if (instruction->traits & TRAIT_READS_TICKS)
    read_ticks(thread, bytes[instruction->prefix_length + 1] != RDTSC);
  else
    read_into_register(thread, instruction, bytes);
  return true;
}

void queries_forbid(Thread *thread, Trait trait, bool forbids) {
  thread->forbidden_traits = (uint16_t)((thread->forbidden_traits & ~trait) | (forbids ? trait : 0));
  if (!forbids || (run.emulated_traits & trait)) return;
  run.emulated_traits |= trait;
  cache_request_flush();
}

void queries_tell_kernel(uint16_t traits, bool forbids) {
  if (traits & TRAIT_READS_TICKS) KERNEL(SYS_prctl, PR_SET_TSC, forbids ? PR_TSC_SIGSEGV : PR_TSC_ENABLE);
  if (traits & TRAIT_CPUID) KERNEL(SYS_arch_prctl, ARCH_SET_CPUID, !forbids);
}
