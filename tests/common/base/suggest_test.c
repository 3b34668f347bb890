// Misspelt names lead to the nearest real ones.
#include "base/suggest.h"

#include <string.h>

#include "base/memory.h"
#include "unit.h"

static void words_the_nearest_names(void **state) {
  (void)state;
  static const char *const names[] = {"record", "recover", "report", "report", NULL, "snapshot", "top"};
  static const char *const cases[][2] = {
      {"recrod", "; did you mean 'record'?"},
      {"REPORT", "; did you mean 'report'?"},
      {"snap", "; did you mean 'snapshot'?"},
      {"tpo", "; did you mean 'top'?"},
      {"re", "; did you mean 'record', 'recover' or 'report'?"},
      {"frobnicate", ""},
      {"", ""},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Suggestions near = {.wanted = cases[i][0]};
    for (size_t j = 0; j < COUNT_OF(names); j++) suggest_offer(&near, names[j]);
    Error err = {0};
    assert_int_equal(suggest_append(&near, "", &err), cases[i][1][0] != 0);
    assert_string_equal(err.text, cases[i][1]);
  }
}

static void finds_any_name_after_one_deletion(void **state) {
  (void)state;
  uint64_t seed = 1;
  for (int round = 0; round < 2000; round++) {
    char name[130] = {0}, typed[130];
    size_t length = 3 + random_below(&seed, sizeof name - 3), dropped = random_below(&seed, length);
    for (size_t i = 0; i < length; i++) name[i] = (char)('a' + random_below(&seed, 26));
    memcpy(typed, name, dropped);
    memcpy(typed + dropped, name + dropped + 1, length - dropped);
    Suggestions near = {.wanted = typed};
    suggest_offer(&near, name);
    assert_int_equal(near.count, 1);
    assert_int_equal(near.distance, 1);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(words_the_nearest_names),
      cmocka_unit_test(finds_any_name_after_one_deletion),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
