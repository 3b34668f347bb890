// A merge must not lose a table or a column that is added to the schema.
#include "compare/merge/merge.h"

#include <string.h>

#include "unit.h"

static void every_table_has_a_rule(void **state) {
  (void)state;
  Error err;
  for (const SchemaTable *table = schema_tables; table->name; table++)
    if (!merge_knows_table(table, &err)) fail_msg("%s; add it to src/host/compare/merge/tables.c", err.text);
}

// A profile is its run, the vectors of the schema, those that the table `code` packs, its memory and its ready paths.
static void every_vector_is_a_table(void **state) {
  (void)state;
  enum { IN_CODE = 3 };
  size_t vectors = IN_CODE;
  for (const SchemaTable *table = schema_tables; table->name; table++) vectors++;
  assert_int_equal(sizeof(Profile), sizeof(ProfileRun) + sizeof(RecordingPlan) + vectors * sizeof(SchemaRows) +
                                        sizeof(Arena) + sizeof(Spill) + sizeof(void *));
}

static void what_has_no_rule_is_named(void **state) {
  (void)state;
  const SchemaField strangers[] = {
      {.name = "blob", .type = FIELD_PACKED},
      {.name = "first_node", .type = FIELD_SMALL},
      {.name = "block", .type = FIELD_REFERENCE, .target = offsetof(Profile, blocks)},
      {.name = "later", .type = FIELD_REFERENCE, .target = offsetof(Profile, scopes)},
  };
  Error err;
  for (size_t i = 0; i < COUNT_OF(strangers); i++) {
    SchemaTable threads = {"threads", offsetof(Profile, threads), .fields = (const SchemaField[]){strangers[i], {0}}};
    assert_false(merge_knows_table(&threads, &err));
    assert_non_null(strstr(err.text, strangers[i].name));
  }
  assert_false(merge_knows_table(&(SchemaTable){"novel", offsetof(Profile, arena), .fields = strangers}, &err));
  assert_non_null(strstr(err.text, "the table novel"));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_table_has_a_rule),
                                     cmocka_unit_test(every_vector_is_a_table),
                                     cmocka_unit_test(what_has_no_rule_is_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
