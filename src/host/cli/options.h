// Options as tables. The parser stores each value at an offset in a zeroed struct, and --help is made from the rows.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

// Words of the command line, borrowed from argv.
typedef VECTOR(const char *) Words;

typedef struct {
  bool given;
  uint64_t value;
} OptionalNumber;

// Each type says what is at the option's offset. When a single value is given twice, the last one stands.
typedef enum {
  OPTION_FLAG,    // bool
  OPTION_TEXT,    // const char *, or NULL
  OPTION_WORDS,   // Words: the option may be repeated
  OPTION_NUMBER,  // OptionalNumber
  OPTION_CHOICE,  // unsigned: an index into `choices`, so the first is the default
} OptionType;

typedef struct {
  const char *name;  // without the dashes
  char letter;       // or 0
  OptionType type;
  size_t offset;
  const char *value;  // what --help calls the value; NULL for a flag
  const char *help;
  // For OPTION_CHOICE: the name of each choice in turn, then NULL. --help lists them.
  const char *(*choices)(unsigned index);
} Option;

// Options that store into one struct, which lies at `offset` in a command's settings.
typedef struct {
  const char *title;
  const Option *options;  // ends with a zeroed row
  size_t offset;
} OptionGroup;

typedef struct {
  const OptionGroup *groups;  // ends with a zeroed row
  bool stop_at_operand;       // the first operand and all after it are operands, as for a program and its arguments
  void *settings;
  Words operands;  // also ended by NULL
  bool wants_help;
} OptionParser;

// Reads words up to a NULL. Accepts --name VALUE, --name=VALUE, -x VALUE, -xVALUE, joined letters and `--`.
bool options_parse(OptionParser *parser, char *const *words, Error *err);
// Frees the operands and the Words in the settings, whether or not parsing succeeded.
void options_free(OptionParser *parser);

// Reads a decimal number that may have commas between its digits, as census prints them.
bool options_parse_number(const char *text, uint64_t *number);
