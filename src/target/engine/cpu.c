// Asks the C library about the processor: it has already run cpuid, which is slow in a virtual machine.
#include "engine/cpu.h"

#include <asm/hwcap2.h>
#include <cpuid.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/platform/x86.h>

Cpu cpu;

const char *cpu_detect(void) {
  if (!CPU_FEATURE_ACTIVE(XSAVE)) return "XSAVE";
  if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE)) return "FSGSBASE";
  if (!getauxval(AT_MINSIGSTKSZ)) return "Linux 5.14 or later";
  uint32_t low, high;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  cpu = (Cpu){
      .vector_state_bytes = getauxval(AT_MINSIGSTKSZ),
      .vector_features = (uint64_t)high << 32 | low,
      .has_bmi2 = CPU_FEATURE_ACTIVE(BMI2),
      .has_protection_keys = CPU_FEATURE_PRESENT(OSPKE),
      .has_fast_loop = CPU_FEATURE_PRESENT(SSE4A),  // only AMD's have either
  };
  cpu_swap_key_rights(cpu.first_key_rights = cpu_swap_key_rights(0));
  return NULL;
}

void cpu_reset_vector_state(uint8_t *state) {
  const uint32_t default_mxcsr = 0x1f80;
  const uint16_t default_x87_control = 0x37f;
  memset(state, 0, VECTOR_HEADER + VECTOR_HEADER_BYTES);
  memcpy(state + VECTOR_X87_CONTROL, &default_x87_control, sizeof default_x87_control);
  memcpy(state + VECTOR_MXCSR, &default_mxcsr, sizeof default_mxcsr);
}

uint32_t cpu_swap_key_rights(uint32_t rights) {
  if (!cpu.has_protection_keys) return 0;
  uint32_t previous;
  __asm__ volatile("rdpkru" : "=a"(previous) : "c"(0) : "rdx");
  __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
  return previous;
}

bool cpu_has_transactions(void) { return CPU_FEATURE_PRESENT(RTM) || CPU_FEATURE_PRESENT(RTM_ALWAYS_ABORT); }

uint64_t cpu_frame_features(const uint8_t *state, uint32_t *size) {
  enum { XSAVE_LEAF = 0xd, TILE_DATA = 18 };
  static uint32_t sizes[2];
  uint64_t used;
  memcpy(&used, state + VECTOR_HEADER, sizeof used);
  bool leaves_out_tiles = (cpu.vector_features & ~used) >> TILE_DATA & 1;
  if (!sizes[leaves_out_tiles]) {
    uint32_t eax, ebx, ecx, edx;  // EBX is the whole size in one subleaf, and the tiles' offset in the other
    __cpuid_count(XSAVE_LEAF, leaves_out_tiles ? TILE_DATA : 0, eax, ebx, ecx, edx);
    sizes[leaves_out_tiles] = ebx;
  }
  *size = sizes[leaves_out_tiles];
  return cpu.vector_features & ~((uint64_t)leaves_out_tiles << TILE_DATA);
}
