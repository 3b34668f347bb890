// Source goes in a pane on the left, and instructions in one on the right. The first instruction of a line shares its
// row if the source leaves room; on a narrow terminal none does, and the instructions are merely indented.
#include "cli/format/annotation.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "cli/format/fields.h"
#include "cli/format/formats.h"
#include "cli/message.h"
#include "query/cycles/explain.h"
#include "views/annotate.h"

enum {
  TAB_WIDTH = 8,
  MAX_SOURCE_WIDTH = 64,
  MIN_SOURCE_WIDTH = 36,
  DISASSEMBLY_WIDTH = 44,
  NARROW_INDENT = 6,
  SHARE_WIDTH = 6,
  HOT_PERCENT = 10,
};

typedef struct {
  Output out;
  size_t count_width, line_width, address_width, source_width;
  size_t pane;  // the column where instructions start
  const Table *table;
  VECTOR(struct MetricPane {
    size_t column;
    size_t width;
  })
  metrics;  // those that --metric named
  size_t metrics_width;
  size_t share_width;  // with room for that of inlined code, if a line has any
  const Row *heading;
  const char *file;  // of the last source line
  size_t column;     // how much of the current row is filled; 0 at its start
  Text text;
} Panes;

static bool is_kind(const Row *row, const char *kind) { return strcmp(row->cells[ANNOTATE_KIND].text, kind) == 0; }

static void add_source_text(Text *text, const char *source) {
  Text line = {0};
  char *copy = memory_format("%s", source), *rest = copy;
  for (const char *part; (part = strsep(&rest, "\t"));) {
    text_add_escaped(&line, part);
    if (rest) text_add_repeated(&line, ' ', TAB_WIDTH - text_width(&line) % TAB_WIDTH);
  }
  text_add(text, text_string(&line));
  VECTOR_FREE(&line);
  free(copy);
}

static bool is_of_inlined(const Column *column) { return strncmp(column->key, "inlined_", strlen("inlined_")) == 0; }

// Without --metric, the executions stand for the one column of instructions.
static void find_metrics(Panes *panes, const Table *table) {
  for (size_t i = ANNOTATE_INSTRUCTIONS; table->column_count > ANNOTATE_COLUMN_COUNT && i < table->column_count; i++) {
    if ((i != ANNOTATE_INSTRUCTIONS && i != ANNOTATE_INLINED_INSTRUCTIONS && i < ANNOTATE_COLUMN_COUNT) ||
        table->columns[i].traits & COLUMN_DETAIL)
      continue;
    uint64_t most = 0;
    VECTOR_EACH(row, &table->rows) most = MAX(most, (*row)->cells[i].number);
    if (!most && is_of_inlined(&table->columns[i])) continue;
    panes->text.count = 0;
    text_add_number(&panes->text, most, true);
    size_t width = 1 + MAX(panes->text.count, strlen(table->columns[i].key));
    VECTOR_PUSH(&panes->metrics, (struct MetricPane){i, width});
    panes->metrics_width += width;
  }
}

static void measure(Panes *panes, const Table *table) {
  uint64_t count = 0, line = 0, address = 0;
  VECTOR_EACH(each, &table->rows) {
    const Row *row = *each;
    count = MAX(count, row->cells[ANNOTATE_EXECUTIONS].number);
    line = MAX(line, row->cells[ANNOTATE_LINE].number);
    address = MAX(address, row->cells[ANNOTATE_ADDRESS].number);
    if (!is_kind(row, "source")) continue;
    if (row_has(row, ANNOTATE_INLINED_INSTRUCTIONS)) panes->share_width = 2 * SHARE_WIDTH + 2;
    panes->text.count = 0;
    if (row_has(row, ANNOTATE_SOURCE)) add_source_text(&panes->text, row->cells[ANNOTATE_SOURCE].text);
    panes->source_width = MAX(panes->source_width, MIN(text_width(&panes->text) + 1, MAX_SOURCE_WIDTH));
  }
  panes->text.count = 0;
  text_add_number(&panes->text, count, true);
  panes->count_width = MAX(panes->text.count, strlen("#####"));
  panes->line_width = (size_t)snprintf(NULL, 0, "%" PRIu64, line);
  panes->address_width = (size_t)snprintf(NULL, 0, "%" PRIx64, address);

  size_t margin = panes->count_width + panes->metrics_width + panes->share_width + panes->line_width + 5;
  size_t fixed = margin + panes->metrics_width + panes->count_width + panes->address_width + DISASSEMBLY_WIDTH + 6;
  size_t room = panes->out.width > fixed ? panes->out.width - fixed : 0;
  bool fits = room >= MIN(panes->source_width, MIN_SOURCE_WIDTH);
  panes->pane = !panes->source_width ? 0 : fits ? margin + MIN(panes->source_width, room) : NARROW_INDENT;
}

static void end_row(Panes *panes) {
  if (panes->column) text_add(&panes->out.text, "\n");
  panes->column = 0;
}

// Moves the pending text to the output, cut to what is left of the row.
static void flush(Panes *panes, Style style) {
  Text *text = &panes->text;
  while (text->count && text->items[text->count - 1] == ' ') text->count--;
  text_cut(text, MAX(panes->out.width - MIN(panes->column, panes->out.width), 3), CUT_END);
  if (style != STYLE_PLAIN) output_style(&panes->out, style);
  text_add(&panes->out.text, text_string(text));
  if (style != STYLE_PLAIN) output_style(&panes->out, STYLE_PLAIN);
  panes->column += text_width(text);
  text->count = 0;
}

static void align_right(Text *text, size_t start, size_t width) {
  size_t length = text->count - start, padding = width > length ? width - length : 0;
  text_add_repeated(text, ' ', padding);
  memmove(text->items + start + padding, text->items + start, length);
  memset(text->items + start, ' ', padding);
}

static void add_executions(Panes *panes, const Row *row, const char *never) {
  size_t start = panes->text.count;
  uint64_t executions = row->cells[ANNOTATE_EXECUTIONS].number;
  if (executions)
    text_add_number(&panes->text, executions, true);
  else
    text_add(&panes->text, row_has(row, ANNOTATE_EXECUTIONS) ? never : " ");
  align_right(&panes->text, start, panes->count_width);
  VECTOR_EACH(metric, &panes->metrics) {
    start = panes->text.count;
    if (row->cells[metric->column].number) text_add_number(&panes->text, row->cells[metric->column].number, true);
    align_right(&panes->text, start, metric->width);
  }
}

static void add_total(Panes *panes, const Row *row, size_t index) {
  const Column *column = &panes->table->columns[index];
  uint64_t whole = panes->metrics.count ? column->whole : panes->table->whole;
  if (panes->text.count) text_add(&panes->text, "; ");
  text_add_number(&panes->text, row->cells[index].number, true);
  text_add(&panes->text, " ");
  text_add_escaped(&panes->text, column->key);
  text_add_format(&panes->text, ", %.1f%% of the run",
                  100.0 * (double)row->cells[index].number / (double)MAX(whole, 1));
}

static void add_metric_names(Panes *panes) {
  text_add_format(&panes->text, "%*s", (int)panes->count_width, "runs");
  VECTOR_EACH(metric, &panes->metrics) {
    size_t start = panes->text.count;
    text_add_escaped(&panes->text, panes->table->columns[metric->column].key);
    align_right(&panes->text, start, metric->width);
  }
  flush(panes, STYLE_FAINT);
  end_row(panes);
}

static void add_heading(Panes *panes, const Row *row) {
  end_row(panes);
  if (panes->heading) text_add(&panes->out.text, "\n");
  panes->heading = row;
  panes->file = row->cells[ANNOTATE_FILE].text;
  Text *text = &panes->text;
  if (row_has(row, ANNOTATE_FUNCTION)) {
    text_add_escaped(text, row->cells[ANNOTATE_FUNCTION].text);
    if (row_has(row, ANNOTATE_INLINED_INTO)) {
      text_add(text, ", inlined into ");
      text_add_escaped(text, row->cells[ANNOTATE_INLINED_INTO].text);
    }
    text_add(text, " in ");
    text_add_escaped(text, row->cells[ANNOTATE_MODULE].text);
    if (panes->file) text_add(text, ", ");
  }
  if (panes->file) text_add_escaped(text, panes->file);
  if (row_has(row, ANNOTATE_LINE)) text_add_format(text, ":%" PRIu64, row->cells[ANNOTATE_LINE].number);
  text_cut(text, panes->out.width, CUT_MIDDLE);
  flush(panes, STYLE_BOLD);
  end_row(panes);
  uint64_t entries = row->cells[ANNOTATE_EXECUTIONS].number;
  if (!panes->metrics.count) add_total(panes, row, ANNOTATE_INSTRUCTIONS);
  if (!panes->metrics.count && row_has(row, ANNOTATE_INLINED_INSTRUCTIONS))
    add_total(panes, row, ANNOTATE_INLINED_INSTRUCTIONS);
  VECTOR_EACH(metric, &panes->metrics)
  if (row_has(row, metric->column) || !is_of_inlined(&panes->table->columns[metric->column]))
    add_total(panes, row, metric->column);
  if (row_has(row, ANNOTATE_EXECUTIONS)) {
    text_add(text, "; entered ");
    text_add_number(text, entries, true);
    text_add(text, entries == 1 ? " time" : " times");
  }
  flush(panes, STYLE_PLAIN);
  text_add(&panes->out.text, "\n");
  end_row(panes);
  if (panes->metrics.count) add_metric_names(panes);
}

static void add_file_change(Panes *panes, const char *file) {
  if (panes->file && strcmp(panes->file, file) == 0) return;
  panes->file = file;
  text_add_repeated(&panes->text, ' ', panes->count_width + panes->metrics_width + panes->share_width + 2);
  text_add_escaped(&panes->text, basename(file));
  text_add(&panes->text, ":");
  flush(panes, STYLE_FAINT);
  end_row(panes);
}

// Of the heading's cost. Returns the percentage.
static double add_share(Panes *panes, uint64_t cost, const char *sign) {
  const Cell *whole = panes->heading->cells;
  double share = cost ? 100.0 * (double)cost /
                            (double)(whole[ANNOTATE_INSTRUCTIONS].number + whole[ANNOTATE_INLINED_INSTRUCTIONS].number)
                      : 0;
  size_t start = panes->text.count;
  text_add(&panes->text, " ");
  if (share >= 0.05) text_add_format(&panes->text, "%s%.1f%%", sign, share);
  align_right(&panes->text, start, SHARE_WIDTH + 1 + strlen(sign));
  return share;
}

static void add_source(Panes *panes, const Row *row) {
  end_row(panes);
  add_file_change(panes, row->cells[ANNOTATE_FILE].text);
  Text *text = &panes->text;
  add_executions(panes, row, "#####");
  double share = add_share(panes, row->cells[ANNOTATE_INSTRUCTIONS].number, "");
  if (panes->share_width > SHARE_WIDTH)
    share += add_share(panes, row->cells[ANNOTATE_INLINED_INSTRUCTIONS].number, "+");
  text_add_format(text, " %*" PRIu64 "  ", (int)panes->line_width, row->cells[ANNOTATE_LINE].number);
  if (row_has(row, ANNOTATE_SOURCE)) add_source_text(text, row->cells[ANNOTATE_SOURCE].text);
  flush(panes, share >= HOT_PERCENT ? STYLE_HOT : STYLE_PLAIN);
}

static void add_instruction(Panes *panes, const Row *row) {
  if (panes->column >= panes->pane) end_row(panes);
  Text *text = &panes->text;
  text_add_repeated(text, ' ', panes->pane - panes->column);
  if (panes->pane) text_add(text, "| ");
  add_executions(panes, row, "0");
  text_add_format(text, "  %*" PRIx64 "  %s", (int)panes->address_width, row->cells[ANNOTATE_ADDRESS].number,
                  row->cells[ANNOTATE_DISASSEMBLY].text);
  uint64_t executions = row->cells[ANNOTATE_EXECUTIONS].number;
  if (row_has(row, ANNOTATE_TAKEN) && executions) {
    text_add(text, "  taken ");
    field_add_rate(text, (double)row->cells[ANNOTATE_TAKEN].number / (double)executions);
  }
  if (row_has(row, ANNOTATE_TARGET)) {
    text_add(text, "  ");
    text_add_escaped(text, row->cells[ANNOTATE_TARGET].text);
  }
  flush(panes, executions ? STYLE_PLAIN : STYLE_FAINT);
  end_row(panes);
}

static void print_panes(const Table *table, size_t row_count) {
  Panes panes = {.out = output_open(stdout), .table = table, .share_width = SHARE_WIDTH};
  find_metrics(&panes, table);
  measure(&panes, table);
  panes.text.count = 0;
  for (size_t i = 0; i < row_count && output_drain(&panes.out); i++) {
    const Row *row = table->rows.items[i];
    if (is_kind(row, "instruction"))
      add_instruction(&panes, row);
    else if (panes.heading && is_kind(row, "source"))
      add_source(&panes, row);
    else
      add_heading(&panes, row);
  }
  end_row(&panes);
  if (row_count < table->rows.count) field_add_rows_left(&panes.text, table->rows.count - row_count);
  flush(&panes, STYLE_PLAIN);
  end_row(&panes);
  output_close(&panes.out);
  VECTOR_FREE(&panes.metrics);
  VECTOR_FREE(&panes.text);
}

static void print_explanation(const Table *table) {
  if (!explanation_of(table)) return;
  Output out = output_open(stdout);
  text_add(&out.text, "\n");
  text_add_escaped(&out.text, explanation_of(table));
  text_add(&out.text, "\n");
  output_close(&out);
}

bool annotation_print(Table *table, const Envelope *envelope, PrintOptions options, Error *err) {
  options.top.given = true;
  if (options.json || options.csv || options.markdown || options.sort)
    return print_table(table, envelope, &options, err);
  print_panes(table, options.top.value ? MIN(options.top.value, table->rows.count) : table->rows.count);
  print_explanation(table);
  for (size_t i = 0; i < envelope->warning_count; i++) message_warn(envelope->warnings[i]);
  VECTOR_EACH(note, &table->notes) message_warn(*note);
  return true;
}
