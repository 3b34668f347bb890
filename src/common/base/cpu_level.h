// The micro-architecture levels of the x86-64 psABI.
#pragma once

typedef enum { CPU_LEVEL_NONE, CPU_LEVEL_1, CPU_LEVEL_2, CPU_LEVEL_3, CPU_LEVEL_4 } CpuLevel;

// Such as x86-64-v3. NULL for anything but the four levels.
const char *cpu_level_name(CpuLevel level);
// In any letter case. CPU_LEVEL_NONE if it is no level's name.
CpuLevel cpu_level_parse(const char *name);

// The name of a feature that the level needs and this processor lacks, or NULL.
const char *cpu_level_missing(CpuLevel level);
// The highest that this processor has.
CpuLevel cpu_level_of_host(void);
