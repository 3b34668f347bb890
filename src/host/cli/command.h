// What a command is. Each is one file that defines `NAME_command`, and one row in commands.c.
#pragma once

#include "cli/options.h"

typedef enum {
  STATUS_OK = 0,
  STATUS_GATE_FAILED = 1,
  STATUS_ERROR = 2,
  // A command that runs a program passes on the program's status, so its own failures use these.
  STATUS_RUN_ERROR = 125,
  STATUS_CANNOT_RUN = 126,
  STATUS_NOT_FOUND = 127,
} Status;

typedef struct {
  const char *line;     // after "census "
  const char *meaning;  // a short phrase
} Example;

typedef struct {
  const char *name;
  const char *summary;      // a phrase for the list of commands
  const char *operands;     // for the usage line, as in "OLD NEW"; NULL if it takes none
  const char *description;  // sentences for --help, which wraps them
  const char *brief;        // for a command with many options: --help is then short, and --help-all has the rest
  const Example *examples;  // ends with a zeroed row
  const OptionGroup *groups;
  size_t settings_size;
  size_t min_operands, max_operands;
  bool takes_profile;  // one more operand stands for --input
  bool runs_program;   // the operands are a command line, and a usage error is STATUS_RUN_ERROR
  bool parses_itself;  // every word is an operand, and `groups` serves only help

  // Returns the exit status. If it has set err, which starts empty, that is printed as one line.
  int (*run)(const void *settings, const Words *operands, Error *err);
} Command;

// Every command, in the order that --help lists them, then NULL.
extern const Command *const commands[];
