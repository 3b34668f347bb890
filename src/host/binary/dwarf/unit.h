// What is kept of a compilation unit: flat tables, in which strings are offsets into TABLE_STRINGS and 0 is none.
#pragma once

#include "binary/dwarf/line_program.h"

enum { TABLE_LINES, TABLE_INLINE_SPANS, TABLE_INLINE_CALLS, TABLE_DEFINITIONS, TABLE_STRINGS };

typedef struct {
  uint32_t file;
  uint32_t line;
  uint32_t column;
} StoredPosition;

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
// The DW_TAG_subprogram of the function that is entered at the address.
bool unit_find_subprogram(Binary *binary, ElfAddress address, Dwarf_Die *die);
