// census_same_line: asks `record` for a file's lines when they are first needed, and remembers each instruction's.
#include "base/search.h"
#include "engine/code_map.h"
#include "engine/process.h"
#include "measure/access/contexts.h"
#include "raw/tools.h"

typedef struct {
  const RawLine *rows;
  size_t count;
  uint64_t bias;
} LineTable;

static const uint64_t NO_LINE = UINT64_MAX;

static Map tables;  // by mapping
static Map lines;   // by place

static LineTable *ask(InstructionNumber place) {
  LineTable *table = memory_zeroed(1, sizeof *table);
  CodeSpan span;
  CodeFile file;
  TargetAddress address = windows_address(place);
  if (code_map_span(address, &span) || span.id != windows_mapping(place) || !code_map_file(address, &file))
    return table;
  size_t size = 0;
  table->rows = raw_mailbox_ask(&raw, RAW_TOPIC_LINES, file.path, &file.identity, false, &size);
  table->count = table->rows ? size / sizeof(RawLine) : 0;
  table->bias = file.bias;
  return table;
}

static uint64_t find_line(InstructionNumber place) {
  uint32_t mapping = windows_mapping(place);
  if (!map_get(&tables, mapping)) map_put(&tables, mapping, (uintptr_t)ask(place));
  const LineTable *table = map_get_pointer(&tables, mapping);
  size_t after = SEARCH(i, 0, table->count, table->rows[i].offset <= windows_address(place) - table->bias);
  return after && table->rows[after - 1].line ? table->rows[after - 1].line : NO_LINE;
}

static uint64_t line_of(CensusContext context) {
  InstructionNumber place = contexts_place(context);
  if (!place) return NO_LINE;
  uint64_t line = map_get(&lines, place);
  if (!line) map_put(&lines, place, line = find_line(place));
  return line;
}

bool census_same_line(CensusContext a, CensusContext b) {
  uint64_t line = line_of(a);
  return line != NO_LINE && line == line_of(b);
}
