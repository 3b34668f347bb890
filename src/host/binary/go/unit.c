// A function has a file, a line and an inlined call for each stretch of its code. A call is described by an instruction
// that stands for it in its caller.
#include "binary/go/unit.h"

#include "binary/dwarf/unit.h"

enum { MAX_DEPTH = 1024 };

typedef struct {
  Binary *binary;
  const GoTable *table;
  GoFunction function;
  LineRows rows;
  VECTOR(InlineSpan) nodes;  // as the spans, with one more than a place in the function's inline tree
  VECTOR(InlineCall) calls;
  Map call_numbers;  // by node
  StringTable strings;
  Map string_offsets;
} Builder;

static uint32_t intern(Builder *builder, const char *text) {
  return string_table_intern(&builder->strings, &builder->string_offsets, text);
}

static void read_lines(Builder *builder) {
  const GoFunction *function = &builder->function;
  GoValues files = {{.rest = function->files}, .value = -1}, lines = {{.rest = function->lines}, .value = -1};
  uint64_t at = 0;
  while (at < function->size && (files.end > at || go_next_value(&files)) &&
         (lines.end > at || go_next_value(&lines))) {
    uint32_t file = intern(builder, go_file(builder->table, function, (uint32_t)files.value));
    VECTOR_PUSH(&builder->rows, (LineRow){function->address + at, file, lines.value > 0 ? (uint32_t)lines.value : 0,
                                          .is_statement = true});
    at = files.end < lines.end ? files.end : lines.end;
  }
  VECTOR_PUSH(&builder->rows, (LineRow){function->address + at, .is_end = true});
}

static void read_nodes(Builder *builder) {
  const GoFunction *function = &builder->function;
  GoValues nodes = {{.rest = function->inlines}, .value = -1};
  for (uint64_t at = 0; function->inline_tree && at < function->size && go_next_value(&nodes); at = nodes.end)
    VECTOR_PUSH(&builder->nodes, (InlineSpan){function->address + at, (uint32_t)nodes.value + 1});
}

// Counted from 1; 0 for the function itself, and for a node that makes no sense.
// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH
static uint32_t call_of(Builder *builder, uint64_t node, size_t depth) {
  uint64_t known = map_get(&builder->call_numbers, node);
  if (!node || known || depth > MAX_DEPTH) return known ? (uint32_t)known - 1 : 0;
  map_put(&builder->call_numbers, node, 1);
  bool is_short = builder->table->version->since >= 20;
  Bytes tree = binary_bytes_from(builder->binary, builder->function.inline_tree);
  Bytes fields = bytes_slice(tree, (node - 1) * (is_short ? 16 : 20) + (is_short ? 4 : 12), 8);
  const char *name = bytes_string(builder->table->names, bytes_number(fields, 0, 4));
  ElfAddress site = builder->function.address + bytes_number(fields, 4, 4);
  size_t row = count_up_to(builder->rows.items, builder->rows.count, sizeof(LineRow), site);
  size_t span = count_up_to(builder->nodes.items, builder->nodes.count, sizeof(InlineSpan), site);
  if (!fields.size || !row || row == builder->rows.count || !span) return 0;
  InlineCall call = {call_of(builder, builder->nodes.items[span - 1].call, depth + 1), intern(builder, name),
                     .position = {builder->rows.items[row - 1].file, builder->rows.items[row - 1].line, 0}};
  VECTOR_PUSH(&builder->calls, call);
  map_put(&builder->call_numbers, node, builder->calls.count + 1);
  return (uint32_t)builder->calls.count;
}

Record go_unit_build(Binary *binary, uint64_t unit_offset) {
  Builder builder = {.binary = binary, .table = go_table_of(binary)};
  if (!builder.table || unit_offset - FIRST_GO_UNIT >= builder.table->count) return (Record){0};
  builder.function = go_function(builder.table, unit_offset - FIRST_GO_UNIT);
  string_table_add(&builder.strings, "");
  read_lines(&builder);
  read_nodes(&builder);
  Bytes spans = BINARY_KEEP(binary, &builder.nodes);
  for (size_t i = 0; i < builder.nodes.count; i++)
    ((InlineSpan *)spans.start)[i].call = call_of(&builder, builder.nodes.items[i].call, 0);
  Definition definition = {builder.function.address, .position = {builder.rows.items->file, builder.function.line, 0}};
  bool starts_inlined = builder.nodes.count && builder.nodes.items->call;
  if (starts_inlined && builder.calls.count) definition.position.file = builder.calls.items->position.file;
  Record record = {{[TABLE_LINES] = BINARY_KEEP(binary, &builder.rows),
                    [TABLE_INLINE_SPANS] = spans,
                    [TABLE_INLINE_CALLS] = BINARY_KEEP(binary, &builder.calls),
                    [TABLE_DEFINITIONS] = binary_keep(binary, &definition, sizeof definition),
                    [TABLE_STRINGS] = BINARY_KEEP(binary, &builder.strings)}};
  VECTOR_FREE(&builder.rows);
  VECTOR_FREE(&builder.nodes);
  VECTOR_FREE(&builder.calls);
  VECTOR_FREE(&builder.strings);
  map_free(&builder.call_numbers);
  map_free(&builder.string_offsets);
  return record;
}
