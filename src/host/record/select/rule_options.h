// The options that choose functions.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
  PATTERNS_FUNCTION_INCLUDE,
  PATTERNS_FUNCTION_EXCLUDE,
  PATTERNS_FUNCTION_RESTRICT,
  PATTERNS_MODULE_INCLUDE,
  PATTERNS_MODULE_EXCLUDE,
  PATTERNS_MODULE_RESTRICT,
  PATTERNS_CALLER_INCLUDE,
  PATTERNS_INSTRUCTION_EXCLUDE,
  PATTERNS_COUNT
} PatternOption;

typedef enum { MIN_INSTRUCTIONS, MIN_INSTRUCTIONS_LOOP, MIN_ADDRESS_RANGE, MIN_ADDRESS_RANGE_LOOP, MIN_COUNT } Minimum;

typedef struct {
  const char *const *items;
  size_t count;
} OptionValues;

// The options as the user gave them. A zeroed one gives the default selection.
typedef struct {
  OptionValues patterns[PATTERNS_COUNT];
  OptionValues linkages, visibilities, labels;  // each value may be a list, with commas
  bool has_minimum[MIN_COUNT];
  uint64_t minimums[MIN_COUNT];
  const char *main_function;   // NULL for main
  const char *functions_from;  // a path, or NULL
  bool dynamic_callsites, allow_overlapping, traps, loop_traps;
  bool for_patching;  // else the rules about room for a jump let everything pass
  bool for_coverage;  // which leaves out --dynamic-callsites, --linkage, --visibility and the default size
} RuleOptions;
