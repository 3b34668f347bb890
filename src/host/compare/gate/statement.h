// The syntax that limits files and baselines share. A line is some words, then some settings, then perhaps a comment:
//
//   function "operator new"  calls=0  growth = n log n  # a value runs up to the next key
//
// Within double quotes, \" \\ \n \t and \xNN are escapes, and any other backslash is itself. Single quotes have none.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"

typedef struct {
  const char *key;  // in lower case, with _ for -
  const char *value;
} Setting;

// A zeroed one is empty.
typedef struct {
  VECTOR(const char *) words;
  VECTOR(Setting) settings;
} Statement;

// Replaces what the statement held. Its texts are kept in the arena.
bool statement_parse(const char *line, Statement *statement, Arena *arena, Error *err);
void statement_free(Statement *statement);

// In lower case, with _ for -. Kept in the arena.
const char *statement_keyword(const char *word, Arena *arena);

typedef bool StatementReader(void *context, const Statement *statement, uint32_t line, Error *err);

// Calls the reader for each line of a file that is not empty. A failure gets the file's name and the line's number.
bool statements_read(const char *path, StatementReader *read, void *context, Arena *arena, Error *err);

// Adds a word or a value, in quotes if it needs them.
void statement_add_word(Text *text, const char *word);
