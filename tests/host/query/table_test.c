// Sorting tables.
#include "query/table.h"
#include "unit.h"

static void sorts_stably_with_absent_values_last(void **state) {
  (void)state;
  static const Column columns[] = {{.key = "count", .type = COLUMN_COUNT},
                                   {.key = "line", .type = COLUMN_NUMBER},
                                   {.key = "change", .type = COLUMN_CHANGE},
                                   {.key = "position", .type = COLUMN_NUMBER}};
  enum { POSITION = 3, ROWS = 500, ABSENT = 10 };
  uint64_t seed = 1;
  for (size_t column = 0; column < POSITION; column++) {
    Table table = table_new(columns, COUNT_OF(columns), 0);
    uint64_t ranks[ROWS];
    for (uint64_t i = 0; i < ROWS; i++) {
      Row *row = table_add_row(&table);
      row_set_number(row, POSITION, i);
      uint64_t rank = ranks[i] = random_below(&seed, ABSENT + 1);
      const uint64_t values[] = {UINT64_MAX - rank, rank, i % 2 ? ABSENT - rank : rank - ABSENT};
      if (rank != ABSENT) row_set_number(row, column, values[column]);
    }
    table_sort(&table, (size_t)table_find_column(&table, columns[column].key));
    for (size_t i = 1; i < ROWS; i++) {
      uint64_t before = table.rows.items[i - 1]->cells[POSITION].number,
               after = table.rows.items[i]->cells[POSITION].number;
      assert_true(ranks[before] * ROWS + before < ranks[after] * ROWS + after);
    }
    table_free(&table);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(sorts_stably_with_absent_values_last)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
