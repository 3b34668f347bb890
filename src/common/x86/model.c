// Answers cpuid as an Intel processor with one core would, since those leaves are the ones that all software reads.
#include "x86/model.h"

#include <cpuid.h>
#include <string.h>

#include "base/memory.h"

enum {
  LEAF_VENDOR = 0,
  LEAF_FEATURES = 1,
  LEAF_DESCRIPTORS = 2,
  LEAF_CACHES = 4,
  LEAF_MORE_FEATURES = 7,
  LEAF_TOPOLOGY = 0xb,
  LEAF_XSAVE = 0xd,
};

// These follow EXTENDED.
enum { LEAF_LIMIT, LEAF_LONG_MODE, LEAF_BRAND, LEAF_L2 = 6, LEAF_POWER, LEAF_ADDRESS_BITS };
static const uint32_t EXTENDED = 0x80000000;

enum {
  HAS_FPU = 1 << 0,
  HAS_TSC = 1 << 4,
  HAS_CLFLUSH = 1 << 19,
  HAS_SYSCALL = 1 << 11,
  HAS_NO_EXECUTE = 1 << 20,
  HAS_INVARIANT_TSC = 1 << 8,
  LINE_BYTES = 64,
  SEE_LEAF_CACHES = 0xff01,
  // xsave stores whatever the host has and its mask allows, so this is room for any host's state but matrix tiles.
  XSAVE_BYTES = 2816,
};

// Each level has the features of those before it too.
static const struct {
  uint32_t signature;  // the family and model of the first processor with that level
  uint32_t features, more_features, long_mode_features, vector_features;
} LEVELS[] = {
    [CPU_LEVEL_1] = {0xf41, 0, bit_FSGSBASE, 0, 0x3},
    [CPU_LEVEL_2] = {0x106a5, bit_SSE3 | bit_SSSE3 | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT, 0,
                     bit_LAHF_LM, 0x3},
    [CPU_LEVEL_3] = {0x306c3, bit_FMA | bit_MOVBE | bit_XSAVE | bit_OSXSAVE | bit_AVX | bit_F16C,
                     bit_BMI | bit_AVX2 | bit_BMI2, bit_LZCNT, 0x7},
    [CPU_LEVEL_4] = {0x50654, 0, bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL, 0, 0xe7},
};

enum { DATA = 1, CODE, UNIFIED };
static const struct {
  uint32_t kind, level, ways, kib;
} CACHES[] = {{DATA, 1, 8, 32}, {CODE, 1, 8, 32}, {UNIFIED, 2, 8, 256}, {UNIFIED, 3, 16, 8192}};

uint32_t model_vector_features(CpuLevel level) { return LEVELS[level].vector_features; }

static Cpuid describe_cache(uint32_t index) {
  enum { SELF_INITIALIZING = 1 << 8 };
  if (index >= COUNT_OF(CACHES)) return (Cpuid){0};
  uint32_t ways = CACHES[index].ways, sets = CACHES[index].kib * 1024 / LINE_BYTES / ways;
  return (Cpuid){CACHES[index].kind | CACHES[index].level << 5 | SELF_INITIALIZING, (ways - 1) << 22 | (LINE_BYTES - 1),
                 sets - 1, 0};
}

static Cpuid describe_vector_state(CpuLevel level, uint32_t part) {
  static const Cpuid PARTS[] = {
      [2] = {256, 576, 0, 0}, [5] = {64, 1088, 0, 0}, [6] = {512, 1152, 0, 0}, [7] = {1024, 1664, 0, 0}};
  uint32_t features = model_vector_features(level);
  if (level < CPU_LEVEL_3 || part >= COUNT_OF(PARTS) || !(features >> part & 1)) return (Cpuid){0};
  return part == 0 ? (Cpuid){features, XSAVE_BYTES, XSAVE_BYTES, 0} : PARTS[part];
}

static Cpuid basic_leaf(CpuLevel level, uint32_t leaf, uint32_t subleaf) {
  Cpuid result = {0};
  switch (leaf) {
    case LEAF_VENDOR:
      return (Cpuid){LEAF_XSAVE, signature_INTEL_ebx, signature_INTEL_ecx, signature_INTEL_edx};
    case LEAF_FEATURES:
      result = (Cpuid){
          LEVELS[level].signature, 1 << 16 | LINE_BYTES / 8 << 8, 0,
          HAS_FPU | HAS_TSC | bit_CMPXCHG8B | bit_CMOV | HAS_CLFLUSH | bit_MMX | bit_FXSAVE | bit_SSE | bit_SSE2};
      for (; level; level--) result.ecx |= LEVELS[level].features;
      return result;
    case LEAF_DESCRIPTORS:
      return (Cpuid){.eax = SEE_LEAF_CACHES};
    case LEAF_CACHES:
      return describe_cache(subleaf);
    case LEAF_MORE_FEATURES:
      for (; level && subleaf == 0; level--) result.ebx |= LEVELS[level].more_features;
      return result;
    case LEAF_TOPOLOGY:  // one thread in a core, and one core in a package
      return subleaf < 2 ? (Cpuid){0, 1, (subleaf + 1) << 8 | subleaf, 0} : (Cpuid){.ecx = (uint8_t)subleaf};
    case LEAF_XSAVE:
      return describe_vector_state(level, subleaf);
    default:
      return result;
  }
}

static Cpuid describe_brand(CpuLevel level, uint32_t part) {
  Cpuid brand[3] = {0};
  stpcpy(stpcpy((char *)brand, "census "), cpu_level_name(level));
  return brand[part];
}

static Cpuid extended_leaf(CpuLevel level, uint32_t leaf) {
  enum { EIGHT_WAYS = 6 };
  Cpuid result = {0};
  switch (leaf) {
    case LEAF_LIMIT:
      return (Cpuid){.eax = EXTENDED + LEAF_ADDRESS_BITS};
    case LEAF_LONG_MODE:
      result.edx = HAS_SYSCALL | HAS_NO_EXECUTE | bit_LM;
      for (; level; level--) result.ecx |= LEVELS[level].long_mode_features;
      return result;
    case LEAF_BRAND ... LEAF_BRAND + 2:
      return describe_brand(level, leaf - LEAF_BRAND);
    case LEAF_L2:
      return (Cpuid){.ecx = CACHES[2].kib << 16 | EIGHT_WAYS << 12 | LINE_BYTES};
    case LEAF_POWER:
      return (Cpuid){.edx = HAS_INVARIANT_TSC};
    case LEAF_ADDRESS_BITS:
      return (Cpuid){.eax = 48 << 8 | 40};
    default:
      return result;
  }
}

Cpuid model_cpuid(CpuLevel level, uint32_t leaf, uint32_t subleaf) {
  return leaf < EXTENDED ? basic_leaf(level, leaf, subleaf) : extended_leaf(level, leaf - EXTENDED);
}
