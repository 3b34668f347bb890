// The line table of one compilation unit, in DWARF 2 to 5.
#pragma once

#include "binary/dwarf/debug_info.h"

typedef struct {
  const char *folder;
  const char *name;
  const char *path;  // made on first use
} SourceFile;

typedef struct {
  const char *compilation_folder;
  SourceFile *files;  // by the number that the unit gives them
  size_t count;
  Bytes parameters;  // from the minimum instruction length to the opcode lengths
  bool has_operation_limit;
  Bytes program;
} FileTable;

// Holds until the next row.
typedef struct {
  ElfAddress address;
  uint32_t file;
  uint32_t line;
  uint32_t column;
  uint16_t is_statement;
  uint16_t is_end;  // no code from here on
} LineRow;

typedef VECTOR(LineRow) LineRows;

// Borrowed until binary_close. NULL when the unit has none of its own.
FileTable *file_table_of(Binary *binary, Dwarf_CU *unit);
// NULL for a bad number.
const char *file_table_path(Binary *binary, FileTable *table, uint64_t number);
// Each sequence of live code, with the row that ends it.
typedef void SequenceVisitor(void *context, const LineRow *rows, size_t count);
void line_program_visit(const Binary *binary, const FileTable *table, SequenceVisitor *visit, void *context);
// In strictly rising order of address, without discarded code. The caller frees them.
LineRows line_program_run(const Binary *binary, const FileTable *table);
