// Parses a command line against tables of options. --help is made from the same rows.
#pragma once

#include "base/option.h"

// Options that store into one struct, which lies at `offset` in a command's settings.
typedef struct {
  const char *title;      // NULL to go on under the one before
  const Option *options;  // ends with a zeroed row
  size_t offset;
} OptionGroup;

// NOLINTNEXTLINE(bugprone-macro-parentheses): `group` is being declared
#define EACH_GROUP(group, groups) for (const OptionGroup *group = (groups); (group)->options; (group)++)

typedef struct {
  const OptionGroup *groups;  // ends with a zeroed row
  bool stop_at_operand;       // the first operand and all after it are operands, as for a program and its arguments
  void *settings;
  Words operands;  // also ended by NULL
  bool wants_help, wants_all_help;
} OptionParser;

// Reads words up to a NULL. Accepts --name VALUE, --name=VALUE, -x VALUE, -xVALUE, joined letters and `--`.
bool options_parse(OptionParser *parser, char *const *words, Error *err);
// Gives one of the options a value, as if it had been typed. False if it was.
bool options_supply(OptionParser *parser, const char *name, const char *text, Error *err);
// Frees the operands and the Words in the settings, whether or not parsing succeeded.
void options_free(OptionParser *parser);
