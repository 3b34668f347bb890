// Asks the C library about the processor: it has already run cpuid, which is slow in a virtual machine.
#include "base/cpu_level.h"

#include <stddef.h>
#include <strings.h>
#include <sys/platform/x86.h>

#include "base/memory.h"

#define FEATURE(name) #name, x86_cpu_##name

static const struct {
  CpuLevel level;
  const char *name;
  unsigned index;
} FEATURES[] = {
    {CPU_LEVEL_2, FEATURE(SSE3)},          {CPU_LEVEL_2, FEATURE(SSSE3)},    {CPU_LEVEL_2, FEATURE(SSE4_1)},
    {CPU_LEVEL_2, FEATURE(SSE4_2)},        {CPU_LEVEL_2, FEATURE(POPCNT)},   {CPU_LEVEL_2, FEATURE(CMPXCHG16B)},
    {CPU_LEVEL_2, FEATURE(LAHF64_SAHF64)}, {CPU_LEVEL_3, FEATURE(AVX)},      {CPU_LEVEL_3, FEATURE(AVX2)},
    {CPU_LEVEL_3, FEATURE(BMI1)},          {CPU_LEVEL_3, FEATURE(BMI2)},     {CPU_LEVEL_3, FEATURE(F16C)},
    {CPU_LEVEL_3, FEATURE(FMA)},           {CPU_LEVEL_3, FEATURE(LZCNT)},    {CPU_LEVEL_3, FEATURE(MOVBE)},
    {CPU_LEVEL_4, FEATURE(AVX512F)},       {CPU_LEVEL_4, FEATURE(AVX512BW)}, {CPU_LEVEL_4, FEATURE(AVX512CD)},
    {CPU_LEVEL_4, FEATURE(AVX512DQ)},      {CPU_LEVEL_4, FEATURE(AVX512VL)},
};

const char *cpu_level_name(CpuLevel level) {
  static const char *const NAMES[] = {NULL, "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
  return (size_t)level < COUNT_OF(NAMES) ? NAMES[level] : NULL;
}

CpuLevel cpu_level_parse(const char *name) {
  CpuLevel level = CPU_LEVEL_4;
  while (level != CPU_LEVEL_NONE && strcasecmp(name, cpu_level_name(level)) != 0) level--;
  return level;
}

const char *cpu_level_missing(CpuLevel level) {
  for (size_t i = 0; i < COUNT_OF(FEATURES); i++)
    if (FEATURES[i].level <= level && !x86_cpu_active(FEATURES[i].index)) return FEATURES[i].name;
  return NULL;
}

CpuLevel cpu_level_of_host(void) {
  CpuLevel level = CPU_LEVEL_4;
  while (cpu_level_missing(level)) level--;
  return level;
}
