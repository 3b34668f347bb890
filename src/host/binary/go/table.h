// The table of functions that Go's runtime needs for its stack traces, and that stripping therefore leaves in place.
#pragma once

#include "binary/private.h"

// What differs between the table's versions.
typedef struct {
  uint32_t magic;
  uint8_t since;        // Go 1.N
  uint8_t entry_bytes;  // 8 for an address, 4 for an offset in the text
  uint8_t fields;       // of 4 bytes, after a function's entry
  uint8_t inline_tree;  // its place among a function's data
  uint8_t data_base;    // which word of the runtime's `moduledata` those data count from
} GoVersion;

typedef struct GoTable {
  const GoVersion *version;
  size_t count;
  Bytes index, functions, names, units, files, values;
  ElfAddress text, data;
  Map relocations;  // where a pointer lies in the mapped file, to the value that the loader gives it
} GoTable;

// Borrowed until binary_close. NULL if the file has none.
const GoTable *go_table_of(Binary *binary);

// Whether the address lies among the table's functions.
bool go_table_has(Binary *binary, ElfAddress address);

typedef struct {
  ElfAddress address;
  uint64_t size;
  const char *name;
  uint32_t unit;
  uint32_t line;                // of its definition, or 0
  Bytes files, lines, inlines;  // for go_next_value
  ElfAddress inline_tree;       // or 0
} GoFunction;

GoFunction go_function(const GoTable *table, size_t index);
// "" for a bad number.
const char *go_file(const GoTable *table, const GoFunction *function, uint32_t number);

// A value for each stretch of a function. Start with the bytes and a value of -1.
typedef struct {
  Reader reader;
  int32_t value;
  uint64_t end;  // from the function's address
} GoValues;

bool go_next_value(GoValues *values);
