// Valgrind's command line, and the other places that it takes options from.
#pragma once

#include "cli/options.h"
#include "cli/recording/triggers.h"

// A zeroed one has the defaults. Each unsigned is an option's yes or no.
typedef struct {
  const char *tool_name;
  ValgrindTool tool;
  bool quiet, shows_version, shows_help;
  unsigned traces_children, silences_forks;
  const char *out_file, *log_file;
  OptionalNumber log_descriptor, stack_bytes;
  Words debug_dirs;
  const char *caches[3];  // I1, D1 and LL
  unsigned simulates_caches, simulates_branches, collects_bus, collects_jumps;
  unsigned system_time;  // an index among the option's choices
  unsigned waits_for_start, waits_for_toggle, separates_threads;
  unsigned combines_dumps, dumps_addresses, omits_lines, repeats_names;
  StandInTriggers triggers;
  Words command;  // ends in NULL; borrowed
  Arena arena;
} ValgrindFlags;

// For --help. They store into a ValgrindFlags.
extern const OptionGroup valgrind_groups[];

// Reads ~/.valgrindrc, VALGRIND_OPTS, ./.valgrindrc and then the words. Free the flags either way.
bool valgrind_flags_read(ValgrindFlags *flags, const Words *words, Error *err);
void valgrind_flags_free(ValgrindFlags *flags);

// Replaces %p, %q{VARIABLE} and their like in the name of a file. The result is kept in the arena; NULL on failure.
const char *valgrind_expand_name(const char *pattern, uint32_t pid, Arena *arena, Error *err);
