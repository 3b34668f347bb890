// Knows the types of columns, and nothing of any one table.
#include "compare/merge/rows.h"

#include <assert.h>

const SchemaTable *rows_table(size_t slot) {
  const SchemaTable *table = schema_tables;
  while (table->name && SLOT_AT(table->offset) != slot) table++;
  assert(table->name);
  return table;
}

bool rows_list_has(const char *list, const char *name) {
  size_t length = strlen(name);
  for (const char *at = list; at && (at = strstr(at, name)); at++)
    if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' ')) return true;
  return false;
}

static void *value_of(const void *row, const SchemaField *field) { return (char *)row + field->offset; }

void rows_translate(const Part *part, const SchemaTable *table, void *row) {
  for (const SchemaField *field = table->fields; field->name; field++) {
    uint32_t *index = value_of(row, field);
    if (field->type == FIELD_REFERENCE) *index = part_number(part, SLOT_AT(field->target), *index);
  }
}

void rows_own(const SchemaTable *table, void *row, Arena *arena) {
  for (const SchemaField *field = table->fields; field->name; field++) {
    const char **text = value_of(row, field);
    Packed *packed = value_of(row, field);
    if (field->type == FIELD_TEXT && *text) *text = arena_string(arena, *text);
    if (field->type == FIELD_PACKED) packed->bytes = arena_copy(arena, packed->bytes, packed->size);
  }
}

void rows_append(Profile *profile, const SchemaTable *table, const void *row) {
  SchemaRows rows = schema_rows(profile, table->offset);
  rows.items = vector_grown(rows.items, &rows.capacity, rows.count + 1, table->row_size);
  rows_own(table, memcpy(rows.items + rows.count++ * table->row_size, row, table->row_size), &profile->arena);
  schema_set_rows(profile, table->offset, rows);
}

void rows_add_to_key(Interner *keys, const SchemaTable *table, const void *row, const char *left_out) {
  for (const SchemaField *field = table->fields; field->name; field++) {
    if (rows_list_has(left_out, field->name)) continue;
    const void *value = value_of(row, field);
    if (field->type == FIELD_TEXT)
      interner_add_text(keys, *(const char *const *)value);
    else if (field->type == FIELD_PACKED)
      interner_add_bytes(keys, ((const Packed *)value)->bytes, ((const Packed *)value)->size);
    else if (field->type == FIELD_FLAG)
      interner_add_number(keys, *(const bool *)value);
    else
      interner_add_number(keys, field->type == FIELD_LARGE ? *(const uint64_t *)value : *(const uint32_t *)value);
  }
}

typedef struct {
  const char *rows;
  size_t row_size;
  int (*compare)(const void *, const void *);
} Order;

static int compare_indexes(const void *left_item, const void *right_item, void *context) {
  const Order *order = context;
  uint32_t left = *(const uint32_t *)left_item, right = *(const uint32_t *)right_item;
  int result = order->compare(order->rows + left * order->row_size, order->rows + right * order->row_size);
  return result ? result : (left > right) - (left < right);
}

uint32_t *rows_sort(Profile *profile, size_t slot, int (*compare)(const void *, const void *)) {
  const SchemaTable *table = rows_table(slot);
  SchemaRows rows = schema_rows(profile, table->offset);
  uint32_t *indexes = memory_zeroed(rows.count, sizeof *indexes), *places = memory_zeroed(rows.count, sizeof *places);
  for (uint32_t i = 0; i < rows.count; i++) indexes[i] = i;
  qsort_r(indexes, rows.count, sizeof *indexes, compare_indexes, &(Order){rows.items, table->row_size, compare});
  char *sorted = memory_zeroed(rows.count, table->row_size);
  for (uint32_t i = 0; i < rows.count; i++) {
    memcpy(sorted + i * table->row_size, rows.items + indexes[i] * table->row_size, table->row_size);
    places[indexes[i]] = i;
  }
  free(rows.items);
  free(indexes);
  schema_set_rows(profile, table->offset, (SchemaRows){sorted, rows.count, rows.count});
  schema_renumber(profile, table->offset, places);
  return places;
}
