// Turns cells into text for people.
#include "cli/format/fields.h"

#include <inttypes.h>

Fields fields_of(const Table *table, size_t row_count, unsigned hidden_traits) {
  Row seen = {.present = row_count ? 0 : UINT64_MAX};
  for (size_t i = 0; i < row_count; i++) seen.present |= table->rows.items[i]->present;
  Fields fields = {0};
  for (size_t i = 0; i < table->column_count; i++) {
    const Column *column = &table->columns[i];
    if (column->traits & hidden_traits || !row_has(&seen, i)) continue;
    bool is_numeric = column->type != COLUMN_TEXT && column->type != COLUMN_LIST && column->type != COLUMN_FLAG;
    fields.items[fields.count++] = (Field){column, i, false, is_numeric};
    if (column->traits & COLUMN_SHARE && (column->whole || table->whole))
      fields.items[fields.count++] = (Field){column, i, true, true};
  }
  return fields;
}

const char *field_heading(const Field *field) { return field->is_share ? "%" : field->column->key; }

static uint64_t magnitude(int64_t change) { return change < 0 ? -(uint64_t)change : (uint64_t)change; }

static void add_sign(Text *text, int64_t change) {
  if (change) text_add(text, change < 0 ? "-" : "+");
}

static void add_share(Text *text, const Column *column, Cell cell, uint64_t whole) {
  if (column->type == COLUMN_CHANGE) add_sign(text, cell.change);
  uint64_t part = column->type == COLUMN_CHANGE ? magnitude(cell.change) : cell.number;
  uint64_t tenths = (uint64_t)(((unsigned __int128)part * 1000 + whole / 2) / whole);
  text_add_number(text, tenths / 10, true);
  text_add_bytes(text, (char[]){'.', (char)('0' + tenths % 10), '%'}, 3);
}

void field_add_rate(Text *text, double rate) {
  double shown = rate > 0 && rate < 0.001 ? 0.001 : rate > 0.999 && rate < 1 ? 0.999 : rate;
  text_add_format(text, "%.1f%%", 100 * shown);
}

void field_add_item(Text *text, const Column *list_column, const Row *item) {
  size_t start = text->count;
  for (size_t i = 0; i < list_column->item_column_count; i++) {
    if (!row_has(item, i) || list_column->items[i].traits & COLUMN_DETAIL) continue;
    if (text->count > start) text_add(text, "  ");
    field_add_cell(text, &list_column->items[i], item->cells[i]);
  }
}

static void add_list(Text *text, const Column *column, const List *list) {
  bool is_call_path = (column->traits | column->items[0].traits) & COLUMN_SYMBOL;
  size_t count;
  const Row **items = list_items(list, &count);
  for (size_t i = 0; i < count; i++) {
    if (i) text_add(text, is_call_path ? " > " : ", ");
    field_add_item(text, column, items[i]);
  }
  free(items);
}

void field_add_cell(Text *text, const Column *column, Cell cell) {
  switch (column->type) {
    case COLUMN_COUNT:
    case COLUMN_NUMBER:
      text_add_number(text, cell.number, column->type == COLUMN_COUNT || column->traits & COLUMN_MOMENT);
      break;
    case COLUMN_ADDRESS:
      text_add_format(text, "0x%" PRIx64, cell.number);
      break;
    case COLUMN_CHANGE:
      add_sign(text, cell.change);
      text_add_number(text, magnitude(cell.change), true);
      break;
    case COLUMN_REAL:
      if (column->traits & COLUMN_RATE)
        field_add_rate(text, cell.real);
      else if (column->traits & COLUMN_PERCENT)
        text_add_format(text, "%+.2f%%", cell.real);
      else if (column->traits & COLUMN_MEAN)
        text_add_number(text, (uint64_t)(cell.real + 0.5), true);
      else
        text_add_format(text, "%.3f", cell.real);
      break;
    case COLUMN_FLAG:
      text_add(text, cell.number ? "yes" : "no");
      break;
    case COLUMN_TEXT:
      text_add_escaped(text, cell.text);
      break;
    case COLUMN_LIST:
      add_list(text, column, cell.list);
      break;
  }
}

void field_add_value(Text *text, const Field *field, const Row *row, uint64_t whole) {
  if (!row_has(row, field->index)) return;
  if (field->is_share)
    add_share(text, field->column, row->cells[field->index], field->column->whole ? field->column->whole : whole);
  else
    field_add_cell(text, field->column, row->cells[field->index]);
}

void field_add_title(Text *text, const Envelope *envelope) {
  size_t start = text->count;
  if (envelope->total_count) {
    text_add_number(text, envelope->totals[0].value, true);
    text_add_format(text, " %s", envelope->totals[0].key);
  }
  if (envelope->has_exit_status && envelope->exit_status)
    text_add_format(text, "%sexit status %d", text->count > start ? ", " : "", envelope->exit_status);
  if (!envelope->complete) text_add_format(text, "%sincomplete", text->count > start ? ", " : "");
  if (text->count > start && envelope->command_count) text_add(text, ": ");
  text_add_command(text, envelope->command, envelope->command_count);
}

void field_add_figures(Text *text, const Table *table) {
  size_t start = text->count;
  VECTOR_EACH(figure, &table->figures) {
    if (figure->column.traits & COLUMN_DETAIL) continue;
    if (!(figure->column.traits & COLUMN_BELOW))
      text_add_format(text, "%s%s ", text->count == start ? "" : "; ", figure->column.key);
    else if (text->count > start)
      text_add(text, "\n");
    field_add_cell(text, &figure->column, figure->value);
  }
}

void field_add_rows_left(Text *text, size_t count) {
  if (count == TABLE_UNCOUNTED_ROWS) {
    text_add(text, "There are more rows; --top N shows N, and --top 0 all");
    return;
  }
  if (!count) return;
  text_add_number(text, count, true);
  text_add_format(text, " more row%s; --top 0 shows all", count == 1 ? "" : "s");
}
