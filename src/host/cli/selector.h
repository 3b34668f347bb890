// The options that choose functions, for every command that takes them, and what is reported about the choice.
#pragma once

#include <stdio.h>

#include "cli/options.h"
#include "select/survey.h"

typedef struct {
  Words patterns[PATTERNS_COUNT];
  Words linkages, visibilities, labels;
  OptionalNumber minimums[MIN_COUNT];
  const char *main_function, *functions_from, *log_file;
  bool dynamic_callsites, allow_overlapping, traps, loop_traps, simulate, werror, verbose;
} SelectorOptions;

// They store into a SelectorOptions.
extern const Option selector_options[];

typedef enum { SELECT_FOR_TIMING = 0, SELECT_FOR_PATCHING = 1 << 0, SELECT_FOR_COVERAGE = 1 << 1 } SelectorPurpose;

typedef struct {
  SelectorOptions options;  // with the environment's values, so read `simulate` here
  Rules *rules;
  Words notes;     // one for each CENSUS_<OPTION> that was used, for the summary
  Words warnings;  // complete after selector_conclude
  size_t selected_count;
  FILE *log;
  int log_error;  // an errno
  Arena arena;
} Selector;

// Whether the command line has any of the options.
bool selector_is_used(const SelectorOptions *options);

// `purpose` has SelectorPurpose bits. An option that is not given is read from CENSUS_<OPTION>. Borrows the options'
// values. Close the selector either way.
bool selector_open(Selector *selector, const SelectorOptions *options, unsigned purpose, Error *err);
// As survey_new, and writes each decision where --verbose and --log-file ask.
Survey *selector_survey(Selector *selector, Binary *binary, bool is_main_executable, bool is_thorough);
// Closes the log file, and opens it again.
void selector_suspend_log(Selector *selector);
void selector_resume_log(Selector *selector);
// Call once, after the last survey. Gathers the warnings, and fails on the first under --werror.
bool selector_conclude(Selector *selector, Error *err);
void selector_close(Selector *selector);
