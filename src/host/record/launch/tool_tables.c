// Flattens what binary/ knows into the forms of raw/tools.h.
#include "launch/tool_tables.h"

#include <string.h>
#include <sys/param.h>

#include "binary/dwarf/source.h"
#include "binary/variables.h"
#include "raw/tools.h"

static uint64_t code_bias(const Binary *binary) {
  size_t count;
  const Segment *segments = binary_segments(binary, &count);
  for (size_t i = 0; i < count; i++)
    if (segments[i].executable) return segments[i].address - segments[i].offset;
  return 0;
}

static PlanBytes list_variables(void *arena, Binary *binary, bool is_program) {
  (void)is_program;
  Variables variables = binary_variables(binary);
  size_t size = sizeof(RawVariables) + strlen(binary_name(binary)) + 1, count = 0;
  for (; count < variables.count; count++) {
    size_t more = sizeof(struct RawVariable) + strlen(variables.items[count].name) + 1;
    if (size + more > RAW_MAX_PLAN_BYTES) break;
    size += more;
  }
  RawVariables *table = arena_allocate(arena, size);
  *table = (RawVariables){code_bias(binary), count};
  char *names = (char *)(table->variables + count), *next = stpcpy(names, binary_name(binary)) + 1;
  for (size_t i = 0; i < count; i++) {
    table->variables[i] =
        (struct RawVariable){variables.items[i].address, variables.items[i].size, (uint64_t)(next - names)};
    next = stpcpy(next, variables.items[i].name) + 1;
  }
  VECTOR_FREE(&variables);
  return (PlanBytes){table, size};
}

static uint64_t line_identity(SourcePosition position) {
  return position.file && position.line ? hash_string(position.file) + position.line : 0;
}

static PlanBytes list_lines(void *arena, Binary *binary, bool is_program) {
  (void)is_program;
  size_t count = 0;
  const Function *functions = binary_has_debug_info(binary) ? binary_functions(binary, &count) : NULL;
  VECTOR(RawLine) rows = {0};
  VECTOR_PUSH(&rows, (RawLine){0});
  for (size_t i = 0; i < count; i++) {
    for (ElfAddress address = functions[i].address, end = address + functions[i].size; address < end;) {
      SourceLine line;
      bool has_line = binary_line_at(binary, address, &line);
      RawLine row = {.line = has_line ? line_identity(line.position) : 0};
      if (row.line != rows.items[rows.count - 1].line && binary_address_to_offset(binary, address, &row.offset))
        VECTOR_PUSH(&rows, row);
      address = has_line ? MAX(line.end, address + 1) : end;
    }
  }
  rows.count = MIN(rows.count, RAW_MAX_PLAN_BYTES / sizeof(RawLine));
  if (rows.count == RAW_MAX_PLAN_BYTES / sizeof(RawLine)) rows.items[rows.count - 1].line = 0;
  PlanBytes answer = {arena_copy(arena, rows.items, rows.count * sizeof(RawLine)), rows.count * sizeof(RawLine)};
  VECTOR_FREE(&rows);
  return answer;
}

PlanBytes tool_tables_answer_variables(void *context, const char *path, const FileIdentity *file, bool is_program) {
  ToolTables *tables = context;
  return answers_find(&tables->variables, &tables->where, path, file, is_program, list_variables,
                      &tables->variables.arena);
}

PlanBytes tool_tables_answer_lines(void *context, const char *path, const FileIdentity *file, bool is_program) {
  ToolTables *tables = context;
  return answers_find(&tables->lines, &tables->where, path, file, is_program, list_lines, &tables->lines.arena);
}

void tool_tables_free(ToolTables *tables) {
  answers_free(&tables->variables);
  answers_free(&tables->lines);
}
