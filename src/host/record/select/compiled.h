// The inside of Rules, for the files of this folder alone.
#pragma once

#include "base/arena.h"
#include "base/pattern.h"
#include "base/suggest.h"
#include "select/name_list.h"
#include "select/rule_options.h"

typedef struct {
  Pattern *pattern;
  PatternMatch strongest;  // in the binaries so far. Once it has matched a whole name, it matches only whole names.
  Suggestions near;        // its names are in the arena
} Matcher;

typedef struct Rules {
  VECTOR(Matcher) matchers[PATTERNS_COUNT];
  NameList listed;
  const char *list_path;  // NULL without --functions-from
  const char *main_function;
  bool wants_main;  // the user named it
  bool found_main;
  Suggestions near_main;
  unsigned linkages;      // bit N allows Linkage N
  unsigned visibilities;  // likewise
  unsigned label;         // LabelPart bits
  uint64_t minimums[MIN_COUNT];
  bool dynamic_callsites, allow_overlapping, traps, loop_traps, for_patching;
  VECTOR(const char *) warnings;
  Arena arena;
} Rules;

// Without the dashes.
extern const char *const pattern_option_names[PATTERNS_COUNT];
extern const char *const minimum_option_names[MIN_COUNT];
