// An option is a row of a table, which says where in a zeroed struct its value goes.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

// Words of the command line, borrowed from argv.
typedef VECTOR(const char *) Words;

typedef struct {
  uint8_t given;
  uint64_t value;
} OptionalNumber;

// Each type says what is at the option's offset. When a single value is given twice, the last one stands.
typedef enum {
  OPTION_FLAG,    // bool, or a byte
  OPTION_TEXT,    // const char *, or NULL
  OPTION_WORDS,   // Words: the option may be repeated
  OPTION_NUMBER,  // OptionalNumber
  OPTION_CHOICE,  // unsigned: an index into `choices`, so the first is the default
  OPTION_SET,     // unsigned: bit N stands for choice N, and the option may be repeated
} OptionType;

typedef enum {
  OPTION_KEPT = 1 << 0,  // it decides what is measured: the profile keeps it, and runs that differ are not compared
  OPTION_WITH_PROBES = 1 << 1,  // a kept option that does not need the translator
} OptionTrait;

typedef struct {
  const char *name;  // without the dashes
  char letter;       // or 0
  OptionType type;
  size_t offset;
  const char *value;  // what --help calls the value; NULL for a flag
  const char *help;
  // For a choice or a set: the name of each choice in turn, then NULL. --help lists them.
  const char *(*choices)(unsigned index);
  unsigned traits;    // OptionTrait bits
  const char *brief;  // a few words, if a command's short help lists it
} Option;

// NOLINTNEXTLINE(bugprone-macro-parentheses): `option` is being declared
#define EACH_OPTION(option, table) for (const Option *option = (table); (option)->name; (option)++)

// In these, `values` is the struct that the row's offset is in. `text` is borrowed, and NULL if the option had none.
bool option_store(const Option *option, void *values, const char *text, Error *err);
// Whether it has other than its default.
bool option_is_given(const Option *option, const void *values);
// Appends the words that would give it its value, such as --cpu=x86-64-v3.
void option_spell(const Option *option, const void *values, Words *words, Arena *arena);

// Reads a decimal number that may have commas between its digits, as census prints them.
bool options_parse_number(const char *text, uint64_t *number);
