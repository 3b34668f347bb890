// Cachegrind's format, for cg_annotate and cg_diff: the cost of each source line of each function.
#include "base/map.h"
#include "export/formats.h"
#include "query/code.h"

typedef struct {
  uint32_t file, line;
  uint64_t *values;
} Line;

typedef struct {
  Export *export;
  size_t metric_count;
  uint32_t function;
  VECTOR(Line) lines;  // of that function
  Map values;          // of those, by file and line
  uint64_t *totals;
  Arena arena;
} Writer;

static int compare_lines(const void *left_item, const void *right_item) {
  const Line *left = left_item, *right = right_item;
  if (left->file != right->file) return left->file < right->file ? -1 : 1;
  return (left->line > right->line) - (left->line < right->line);
}

static void add_function(Writer *writer) {
  Export *export = writer->export;
  VECTOR_SORT(&writer->lines, compare_lines);
  VECTOR_EACH(line, &writer->lines) {
    if (line == writer->lines.items || line->file != line[-1].file) {
      text_add(&export->text, "fl=");
      text_add_escaped(&export->text,
                       line->file == PROFILE_NONE ? "???" : profile_file_path(export->profile, line->file));
      text_add(&export->text, "\nfn=");
      text_add_escaped(&export->text, export_valgrind_name(export, writer->function));
      text_add(&export->text, "\n");
    }
    text_add_number(&export->text, line->line, false);
    export_add_values(export, line->values);
  }
  export_drain(export);
  writer->lines.count = 0;
  map_free(&writer->values);
}

static void take_cost(void *context, const LineCost *cost) {
  Writer *writer = context;
  if (cost->function != writer->function) add_function(writer);
  writer->function = cost->function;
  Line line = {cost->line ? cost->line->file : PROFILE_NONE, .line = cost->line ? cost->line->line : 0};
  uint64_t key = (uint64_t)line.file << 32 | line.line;
  if (!(line.values = map_get_pointer(&writer->values, key))) {
    line.values = arena_allocate(&writer->arena, writer->metric_count * sizeof *line.values);
    map_put(&writer->values, key, (uintptr_t)line.values);
    VECTOR_PUSH(&writer->lines, line);
  }
  for (size_t i = 0; i < writer->metric_count; i++) {
    line.values[i] += cost->values[i];
    writer->totals[i] += cost->values[i];
  }
}

bool export_cachegrind(Export *export, Error *err) {
  (void)err;
  Query *query = &export->query;
  const ValgrindPart *part = export->options->part;
  if (part)
    text_add(&export->text, part->header);
  else
    text_add_format(&export->text, "desc: Creator: census\ncmd: %s\n", export_command_line(export));
  export_add_events(export);
  Writer writer = {export, .metric_count = query->shown};
  writer.totals = arena_allocate(&writer.arena, query->shown * sizeof *writer.totals);
  CodeCosts costs = code_costs_new(query, query->metrics.items, query->shown);
  code_visit_lines(&costs, NULL, take_cost, &writer);
  add_function(&writer);
  export_add_totals(export, "summary:", writer.totals);
  code_costs_free(&costs);
  VECTOR_FREE(&writer.lines);
  arena_free(&writer.arena);
  return true;
}
