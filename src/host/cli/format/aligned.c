// The text format: aligned columns that fit the terminal. One pass over the rows measures, and a second prints.
#include <string.h>
#include <sys/param.h>

#include "cli/format/fields.h"
#include "cli/format/formats.h"

enum {
  GAP = 2,
  MIN_TEXT_WIDTH = 10,
  LEAST_FIELDS = 3,
  BELOW_INDENT = 6,
  HOT_PERCENT = 10,
  // In a pipe or a file nothing is cut, but one long value must not widen every line.
  UNLIMITED_PADDING = 60,
  UNLIMITED_SYMBOL_WIDTH = 100,
};

typedef struct {
  Output *out;
  const Table *table;
  Fields fields;
  size_t widths[2 * TABLE_MAX_COLUMNS];
  Text value;
} Layout;

static bool is_symbol(const Column *column) {
  return (column->traits | (column->type == COLUMN_LIST ? column->items[0].traits : 0)) & COLUMN_SYMBOL;
}

static CutPlace cut_place(const Column *column) {
  if (column->traits & COLUMN_PATH || (column->type == COLUMN_LIST && is_symbol(column))) return CUT_START;
  return is_symbol(column) && !(column->traits & COLUMN_DRAWN) ? CUT_MIDDLE : CUT_END;
}

// Puts the value in layout->value and returns its width. SIZE_MAX sets no limit.
static size_t render(Layout *layout, const Field *field, const Row *row, size_t limit) {
  Text *value = &layout->value;
  value->count = 0;
  field_add_value(value, field, row, layout->table->whole);
  if (field->is_numeric) return value->count;
  if (is_symbol(field->column)) text_shorten_templates(value, MIN(limit, UNLIMITED_SYMBOL_WIDTH));
  if (value->count > limit) text_cut(value, limit, cut_place(field->column));
  return text_width(value);
}

static void measure(Layout *layout, size_t row_count) {
  for (size_t i = 0; i < layout->fields.count; i++) layout->widths[i] = strlen(field_heading(&layout->fields.items[i]));
  for (size_t row = 0; row < row_count; row++)
    for (size_t i = 0; i < layout->fields.count; i++) {
      size_t width = render(layout, &layout->fields.items[i], layout->table->rows.items[row], SIZE_MAX);
      layout->widths[i] = MAX(layout->widths[i], width);
    }
}

// A field's width when text gets `allowance` columns. Names matter most, so they get double.
static size_t allowed_width(const Layout *layout, size_t i, size_t allowance) {
  const Field *field = &layout->fields.items[i];
  if (field->is_numeric) return layout->widths[i];
  return MIN(layout->widths[i], MAX(allowance << is_symbol(field->column), strlen(field_heading(field))));
}

static bool fits(const Layout *layout, size_t allowance) {
  size_t width = 0;
  for (size_t i = 0; i < layout->fields.count; i++) width += allowed_width(layout, i, allowance) + (i ? GAP : 0);
  return width <= layout->out->width;
}

// Narrows the text fields. If that is not enough, drops fields from the right: first those after the first text, then
// the numbers before it, except the cost and its share.
static void fit(Layout *layout) {
  size_t essential = 1;
  while (essential < layout->fields.count && layout->fields.items[essential - 1].is_numeric) essential++;
  while (layout->fields.count > essential && !fits(layout, MIN_TEXT_WIDTH)) layout->fields.count--;
  for (size_t last; layout->fields.count > LEAST_FIELDS && !fits(layout, MIN_TEXT_WIDTH / 2);) {
    last = --layout->fields.count;
    layout->fields.items[last - 1] = layout->fields.items[last];
    layout->widths[last - 1] = layout->widths[last];
  }

  size_t allowance = MIN(layout->out->width, UINT16_MAX);
  while (allowance > MIN_TEXT_WIDTH / 2 && !fits(layout, allowance)) allowance--;
  for (size_t i = 0; i < layout->fields.count; i++) layout->widths[i] = allowed_width(layout, i, allowance);
}

static void add_aligned(Layout *layout, size_t i, size_t width) {
  Text *text = &layout->out->text;
  bool right = layout->fields.items[i].is_numeric;
  size_t padding = layout->widths[i] > width ? layout->widths[i] - width : 0;
  text_add_repeated(text, ' ', (i ? GAP : 0) + (right ? padding : 0));
  text_add_bytes(text, layout->value.items, layout->value.count);
  text_add_repeated(text, ' ', right ? 0 : padding);
}

static void trim(Text *text) {
  while (text->count && text->items[text->count - 1] == ' ') text->count--;
}

static void add_headings(Layout *layout) {
  output_style(layout->out, STYLE_BOLD);
  for (size_t i = 0; i < layout->fields.count; i++) {
    layout->value.count = 0;
    text_add(&layout->value, field_heading(&layout->fields.items[i]));
    add_aligned(layout, i, layout->value.count);
  }
  trim(&layout->out->text);
  output_style(layout->out, STYLE_PLAIN);
  text_add(&layout->out->text, "\n");
}

static void add_row(Layout *layout, const Row *row) {
  Output *out = layout->out;
  for (size_t i = 0; i < layout->fields.count; i++) {
    const Field *field = &layout->fields.items[i];
    bool hot = field->is_share && field->column->type == COLUMN_COUNT && row_has(row, field->index) &&
               row->cells[field->index].number >= layout->table->whole / (100 / HOT_PERCENT);
    if (hot) output_style(out, STYLE_HOT);
    add_aligned(layout, i, render(layout, field, row, out->width == SIZE_MAX ? SIZE_MAX : layout->widths[i]));
    if (hot) output_style(out, STYLE_PLAIN);
  }
  trim(&out->text);
  text_add(&out->text, "\n");
}

static void add_faint_line(Output *out, size_t indent, Text *line) {
  text_cut(line, out->width - indent, CUT_END);
  text_add_repeated(&out->text, ' ', indent);
  output_style(out, STYLE_FAINT);
  text_add_bytes(&out->text, line->items, line->count);
  output_style(out, STYLE_PLAIN);
  text_add(&out->text, "\n");
}

static void add_lists_below(Layout *layout, const Row *row) {
  for (size_t i = 0; i < layout->table->column_count; i++) {
    const Column *column = &layout->table->columns[i];
    if (!(column->traits & COLUMN_BELOW) || !row_has(row, i)) continue;
    for (size_t item = 0; item < row->cells[i].list->count; item++) {
      layout->value.count = 0;
      field_add_item(&layout->value, column, row->cells[i].list->rows[item]);
      add_faint_line(layout->out, BELOW_INDENT, &layout->value);
    }
  }
}

void format_text_rows(Output *out, const Table *table, size_t row_count) {
  Layout layout = {.out = out, .table = table, .fields = fields_of(table, row_count, COLUMN_DETAIL | COLUMN_BELOW)};
  measure(&layout, row_count);
  if (out->width != SIZE_MAX)
    fit(&layout);
  else
    for (size_t i = 0; i < layout.fields.count; i++) layout.widths[i] = MIN(layout.widths[i], UNLIMITED_PADDING);

  add_headings(&layout);
  for (size_t i = 0; i < row_count && output_drain(out); i++) {
    add_row(&layout, table->rows.items[i]);
    add_lists_below(&layout, table->rows.items[i]);
  }
  VECTOR_FREE(&layout.value);
}

void format_text_title(Output *out, const char *prefix, const Envelope *envelope) {
  Text title = {0};
  text_add(&title, prefix);
  field_add_title(&title, envelope);
  text_cut(&title, out->width == SIZE_MAX ? 2 * UNLIMITED_SYMBOL_WIDTH : out->width, CUT_END);
  if (title.count) text_add_format(&out->text, "%s\n\n", text_string(&title));
  VECTOR_FREE(&title);
}

// Wraps between figures, which are ASCII.
static void add_figures(Output *out, const Table *table) {
  size_t line = out->text.count, gap = 0;
  field_add_figures(&out->text, table);
  for (size_t at = line; at < out->text.count; at++) {
    if (out->text.items[at] == ' ' && out->text.items[at - 1] == ';') gap = at;
    if (at - line < out->width || gap <= line) continue;
    out->text.items[gap] = '\n';
    line = gap + 1;
  }
  text_add(&out->text, "\n\n");
}

void format_text(Output *out, const Page *page) {
  format_text_title(out, "", page->envelope);
  if (page->table->figures.count) {
    add_figures(out, page->table);
  }
  if (!page->row_count) {
    text_add(&out->text, "No rows.\n");
    return;
  }
  format_text_rows(out, page->table, page->row_count);
  Text footer = {0};
  field_add_rows_left(&footer, table_rows_after(page->table, page->row_count));
  if (footer.count) add_faint_line(out, 0, &footer);
  VECTOR_FREE(&footer);
}
