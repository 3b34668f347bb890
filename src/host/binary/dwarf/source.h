// Source positions from DWARF or Go's table. A compilation unit is read when an address in it is first asked about.
// Strings are borrowed until binary_close. A file is an absolute path wherever the debug data allows it.
#pragma once

#include "binary/binary.h"
#include "binary/dwarf/position.h"

// Whether the file, or its separate debug file, has either.
bool binary_has_debug_info(Binary *binary);
// A split or supplementary file that its DWARF names, and that was needed so far but not found. Else NULL.
const char *binary_missing_debug_file(const Binary *binary);

// A row of the line table: all of [start, end) comes from one position, the innermost one in inlined code.
typedef struct {
  SourcePosition position;
  ElfAddress start;
  ElfAddress end;
  bool is_statement;
} SourceLine;

// False when no row covers the address.
bool binary_line_at(Binary *binary, ElfAddress address, SourceLine *line);

// One call that the compiler inlined. Each exists once per Binary, so its pointer can key a table.
typedef struct InlineFrame {
  const struct InlineFrame *caller;  // NULL when it was inlined straight into the Function
  const char *symbol;                // of the inlined function: mangled if DWARF has that
  SourcePosition call;               // in the caller
  const char *name;                  // with its scopes, if the symbol lacks them; else empty
} InlineFrame;

// The innermost inlined call at the address, or NULL. If `end` is not NULL, it is set to an address above this one
// up to which the answer stays the same.
const InlineFrame *binary_inline_at(Binary *binary, ElfAddress address, ElfAddress *end);
const Names *binary_inline_names(Binary *binary, const InlineFrame *frame);

// Where the function is defined; failing that, the position of its first instruction.
SourcePosition binary_function_position(Binary *binary, const Function *function);
