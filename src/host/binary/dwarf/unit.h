// What is kept of a compilation unit: flat tables, in which strings are offsets into TABLE_STRINGS and 0 is none.
#pragma once

#include "binary/dwarf/line_program.h"
#include "binary/dwarf/position.h"

enum { TABLE_LINES, TABLE_INLINE_SPANS, TABLE_INLINE_CALLS, TABLE_DEFINITIONS, TABLE_STRINGS };

typedef struct {
  uint32_t file;
  uint32_t line;
  uint32_t column;
} StoredPosition;

static inline SourcePosition unit_position(Bytes strings, StoredPosition stored) {
  const char *file = bytes_string(strings, stored.file);
  return (SourcePosition){file[0] ? file : NULL, stored.line, stored.column};
}

// Holds until the next span.
typedef struct {
  ElfAddress address;
  uint64_t call;  // counted from 1; 0 outside inlined code
} InlineSpan;

typedef struct {
  uint32_t caller;  // an earlier call, counted from 1; or 0
  uint32_t symbol;
  StoredPosition position;
  uint32_t name;  // with its scopes, if the symbol lacks them; else 0
} InlineCall;

// One for each stretch of a function's code.
typedef struct {
  ElfAddress address;
  uint64_t die_offset;  // in its unit
  StoredPosition position;
  uint32_t is_entry;
} Definition;

typedef struct {
  ElfAddress start;
  ElfAddress end;
  uint64_t unit_offset;  // of its first entry
} UnitRange;

// Sorted UnitRanges that do not overlap, in the binary's arena.
Bytes unit_ranges_build(Binary *binary);
// In the binary's arena. False if a split unit was not found, so that the result is not one to keep.
bool unit_build(Binary *binary, uint64_t unit_offset, Record *record);
// That of the unit which describes the address, or 0.
uint64_t unit_offset_at(Binary *binary, ElfAddress address);
// The DW_TAG_subprogram of the function that is entered at the address.
bool unit_find_subprogram(Binary *binary, ElfAddress address, Dwarf_Die *die);

// A function that a unit defines, whether or not it has code. One with several stretches of code is listed for each.
typedef struct {
  uint64_t key;  // its address, or else unit_name_key of its symbol
  const char *symbol;
  SourcePosition position;  // it has a file
} SourceFunction;

// Sorted by key, and within one in the order of their entries.
typedef struct {
  const SourceFunction *items;
  size_t count;
} SourceFunctions;

static inline uint64_t unit_name_key(const char *name) {
  return hash_bytes(name, symbol_stem_length(name)) | UINT64_C(1) << 63;
}
// Borrowed until binary_close.
const SourceFunctions *unit_functions(Binary *binary, uint64_t unit_offset);
