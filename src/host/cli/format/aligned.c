// The text format: aligned columns that fit the terminal. It measures the rows, and then prints them.
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/shorten.h"
#include "cli/format/fields.h"
#include "cli/format/formats.h"

enum {
  GAP = 2,
  MAX_FIELDS = 2 * TABLE_MAX_COLUMNS,
  LEAST_TEXT_WIDTH = 20,
  LEAST_DRAWING_WIDTH = 5,
  BELOW_INDENT = 6,
  HOT_PERCENT = 10,
  // In a pipe or a file nothing is cut, but one long value must not widen every line.
  UNLIMITED_PADDING = 60,
  UNLIMITED_SYMBOL_WIDTH = 100,
};

typedef struct {
  Output *out;
  const Table *table;
  size_t row_count;
  Fields fields;
  size_t widths[MAX_FIELDS];  // that values are padded to
  size_t limits[MAX_FIELDS];  // that they are shortened to
  Text value;
  Text dropped;  // a sentence that lists the figures left out
} Layout;

// How much a reader needs a field.
typedef enum { NEED_LITTLE, NEED_SOME, NEED_MUCH, NEED_ALWAYS } Need;

typedef struct {
  size_t count, name;
  size_t width, used;  // both count a gap after the last field
  Need needs[MAX_FIELDS];
  size_t least[MAX_FIELDS];  // 0 once a field is left out
} Fitting;

static bool is_symbol(const Column *column) {
  return (column->traits | (column->type == COLUMN_LIST ? column->items[0].traits : 0)) & COLUMN_SYMBOL;
}

// The branches of a tree stay whole for as long as the name after them can give way.
static void shorten_drawn(Text *value, size_t width) {
  const char *start = text_string(value), *at = start;
  uint32_t code;
  for (size_t length; (length = text_decode(at, &code)) && code && wcschr(L" │├└↳", (wchar_t)code);) at += length;
  Text name = {0};
  text_add(&name, at);
  value->count = (size_t)(at - start);
  shorten_name(&name, width - MIN(width, text_width(value)));
  text_cut(value, MAX(width - MIN(width, text_width(&name)), LEAST_DRAWING_WIDTH), CUT_START);
  text_add_bytes(value, name.items, name.count);
  VECTOR_FREE(&name);
}

static void shorten(Text *value, const Column *column, size_t width) {
  if (text_width(value) <= width) return;
  if (column->traits & COLUMN_DRAWN)
    shorten_drawn(value, width);
  else if (column->traits & COLUMN_PATH)
    shorten_path(value, width);
  else if (!is_symbol(column))
    text_cut(value, MAX(width, LEAST_TEXT_WIDTH), CUT_END);
  else if (column->type == COLUMN_LIST)
    shorten_chain(value, width, CHAIN_OF_CALLEES);
  else
    shorten_name(value, width);
}

// Puts the value in layout->value and returns its width. SIZE_MAX sets no limit.
static size_t render(Layout *layout, const Field *field, const Row *row, size_t limit) {
  Text *value = &layout->value;
  value->count = 0;
  field_add_value(value, field, row, layout->table->whole);
  if (field->is_numeric) return value->count;
  if (limit != SIZE_MAX)
    shorten(value, field->column, limit);
  else if (is_symbol(field->column))
    shorten_templates(value, UNLIMITED_SYMBOL_WIDTH);
  return text_width(value);
}

// A value that is wider than `cap` even so does not count: it will stick out whatever is done.
static size_t widest(Layout *layout, const Field *field, size_t limit, size_t cap) {
  size_t most = strlen(field_heading(field));
  for (size_t row = 0; row < layout->row_count; row++) {
    size_t width = render(layout, field, layout->table->rows.items[row], limit);
    if (width <= cap) most = MAX(most, width);
  }
  return most;
}

// The field that names the row: the first with a function in it, or else the first text.
static size_t find_name(const Fields *fields) {
  for (size_t i = 0; i < fields->count; i++)
    if (is_symbol(fields->items[i].column)) return i;
  size_t first = 0;
  while (first + 1 < fields->count && fields->items[first].is_numeric) first++;
  return first;
}

static Need need_of(const Fields *fields, size_t i, size_t name) {
  const Field *field = &fields->items[i];
  if (i == name || field->column == fields->items[0].column) return NEED_ALWAYS;
  if (field->column->type == COLUMN_NUMBER && field[-1].column->traits & COLUMN_PATH)  // a file's line
    return i - 1 == name ? NEED_MUCH : need_of(fields, i - 1, name);
  if (field->column->traits & COLUMN_LOCATES || (field->column->traits & COLUMN_ASKED_FOR && !field->is_share))
    return NEED_MUCH;
  return i > name ? NEED_LITTLE : field->is_numeric && field->column->type != COLUMN_ADDRESS ? NEED_SOME : NEED_MUCH;
}

// Leaves out fields from the right, until the others fit at their least widths and the name at `name_width`.
static void drop_fields(Fitting *fitting, Need need, size_t name_width) {
  size_t extra = name_width - MIN(name_width, fitting->least[fitting->name]);
  for (size_t i = fitting->count; i-- && fitting->used + extra > fitting->width;) {
    if (fitting->needs[i] != need) continue;
    fitting->used -= fitting->least[i] + GAP;
    fitting->least[i] = 0;
  }
}

// The name gets what it can use of the room that is left, and the other texts share the rest.
static void widen_texts(Fitting *fitting, const size_t *full) {
  size_t *least = fitting->least;
  for (; fitting->used < fitting->width && least[fitting->name] < full[fitting->name]; fitting->used++)
    least[fitting->name]++;
  for (size_t before = 0; before != fitting->used;) {
    before = fitting->used;
    for (size_t i = 0; i < fitting->count && fitting->used < fitting->width; i++) {
      if (!least[i] || least[i] >= full[i]) continue;
      least[i]++;
      fitting->used++;
    }
  }
}

// Columns give way before names do: those after the name until it is whole, then lesser figures until it has half of
// the line, and the rest only for the sake of its last identifier.
static void fit(Layout *layout) {
  Fields *fields = &layout->fields;
  Fitting fitting = {.count = fields->count, .name = find_name(fields), .width = layout->out->width + GAP};
  size_t fixed = 0;
  for (size_t i = 0; i < fields->count; i++) {
    fitting.needs[i] = need_of(fields, i, fitting.name);
    if (fitting.needs[i] == NEED_ALWAYS && i != fitting.name) fixed += layout->widths[i] + GAP;
  }
  size_t cap = layout->out->width - MIN(layout->out->width, fixed);
  for (size_t i = 0; i < fields->count; i++) {
    fitting.least[i] = fields->items[i].is_numeric ? layout->widths[i] : widest(layout, &fields->items[i], 0, cap);
    fitting.used += fitting.least[i] + GAP;
  }
  size_t whole_name = fields->items[fitting.name].column->traits & COLUMN_PATH ? 0 : layout->widths[fitting.name];
  drop_fields(&fitting, NEED_LITTLE, whole_name);
  drop_fields(&fitting, NEED_SOME, MIN(whole_name, layout->out->width / 2));
  drop_fields(&fitting, NEED_MUCH, 0);
  widen_texts(&fitting, layout->widths);

  fields->count = 0;
  for (size_t i = 0; i < fitting.count; i++) {
    Field field = fields->items[i];
    if (!fitting.least[i] && field.column->type == COLUMN_COUNT && !field.is_share)
      text_add_format(&layout->dropped, "%s %s", layout->dropped.count ? "," : "No room for", field_heading(&field));
    if (!fitting.least[i]) continue;
    layout->limits[fields->count] = fitting.least[i];
    layout->widths[fields->count] = widest(layout, &field, fitting.least[i], fitting.least[i]);
    fields->items[fields->count++] = field;
  }
}

static void lay_out(Layout *layout) {
  size_t total = 0;
  for (size_t i = 0; i < layout->fields.count; i++) {
    size_t width = widest(layout, &layout->fields.items[i], SIZE_MAX, SIZE_MAX);
    layout->widths[i] = layout->out->width == SIZE_MAX ? MIN(width, UNLIMITED_PADDING) : width;
    layout->limits[i] = SIZE_MAX;
    total += width + (i ? GAP : 0);
  }
  if (total > layout->out->width) fit(layout);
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
    add_aligned(layout, i, render(layout, field, row, layout->limits[i]));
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
      if (column->items[0].traits & COLUMN_CALLERS)
        shorten_chain(&layout->value, layout->out->width - BELOW_INDENT, CHAIN_OF_CALLERS);
      add_faint_line(layout->out, BELOW_INDENT, &layout->value);
    }
  }
}

static void add_rows(Output *out, const Table *table, size_t row_count, bool names_dropped) {
  Layout layout = {out, table, row_count, .fields = fields_of(table, row_count, COLUMN_DETAIL | COLUMN_BELOW)};
  lay_out(&layout);
  add_headings(&layout);
  for (size_t i = 0; i < row_count && output_drain(out); i++) {
    add_row(&layout, table->rows.items[i]);
    add_lists_below(&layout, table->rows.items[i]);
  }
  if (names_dropped && layout.dropped.count) add_faint_line(out, 0, &layout.dropped);
  VECTOR_FREE(&layout.value);
  VECTOR_FREE(&layout.dropped);
}

void format_text_rows(Output *out, const Table *table, size_t row_count) { add_rows(out, table, row_count, false); }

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
    if (out->text.items[at] == '\n') line = at + 1;
    if (at < line) continue;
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
  add_rows(out, page->table, page->row_count, true);
  Text footer = {0};
  field_add_rows_left(&footer, table_rows_after(page->table, page->row_count));
  if (footer.count) add_faint_line(out, 0, &footer);
  footer.count = 0;
  if (page->note) text_add_format(&footer, "Note: %s", page->note);
  if (footer.count) add_faint_line(out, 0, &footer);
  VECTOR_FREE(&footer);
}
