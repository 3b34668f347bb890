// Checks --cpu against the host.
#include "cli/recording/steadiness.h"

#include <sys/param.h>

#define LEVELS "x86-64, x86-64-v2, x86-64-v3 or x86-64-v4"

const Option steadiness_options[] = {
    {"reproducible", 0, OPTION_FLAG, offsetof(SteadinessOptions, reproducible),
     .help = "the same addresses, random bytes and clocks in every run, and --cpu x86-64-v3 where the host has it. "
             "Keys that the program makes are not secret"},
    {"cpu", 0, OPTION_TEXT, offsetof(SteadinessOptions, cpu), .value = "LEVEL",
     .help = "show the program one fixed processor: " LEVELS},
    {0},
};

bool steadiness_choose_level(const SteadinessOptions *options, CpuLevel *level, Error *err) {
  if (!options->cpu) {
    *level = options->reproducible ? MIN(cpu_level_of_host(), CPU_LEVEL_3) : CPU_LEVEL_NONE;
    return true;
  }
  *level = cpu_level_parse(options->cpu);
  if (*level == CPU_LEVEL_NONE) return error_set(err, "--cpu takes " LEVELS ", not '%s'", options->cpu);
  const char *missing = cpu_level_missing(*level);
  return !missing || error_set(err, "--cpu %s needs %s, which this processor lacks; the highest level here is %s",
                               cpu_level_name(*level), missing, cpu_level_name(cpu_level_of_host()));
}
