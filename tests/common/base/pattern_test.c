// Patterns match whole names literally, or else as regular expressions.
#include "base/pattern.h"

#include <string.h>

#include "base/memory.h"
#include "unit.h"

static void matches(void **state) {
  (void)state;
  static const struct {
    const char *pattern, *name;
    PatternMatch expected;
  } cases[] = {
      {"main", "main", PATTERN_LITERAL},
      {"main", "domain_of", PATTERN_EXPRESSION},
      {"main", "Main", PATTERN_NO_MATCH},
      {"main", NULL, PATTERN_NO_MATCH},
      {"^ns::(load|save)$", "ns::load", PATTERN_EXPRESSION},
      {"^ns::(load|save)$", "ns::loader", PATTERN_NO_MATCH},
      {"operator[]", "operator[]", PATTERN_LITERAL},
      {"operator[]", "ns::Row::operator[]", PATTERN_EXPRESSION},
      {"operator[]", "operator", PATTERN_NO_MATCH},
      {"main.(*Server).run", "main.(*Server).run", PATTERN_LITERAL},
      {"libz.so.1+0x3a10", "libz.so.1+0x3a10", PATTERN_LITERAL},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Error err;
    Pattern *pattern = pattern_compile(cases[i].pattern, &err);
    assert_non_null(pattern);
    assert_int_equal(pattern_match(pattern, cases[i].name), cases[i].expected);
    pattern_free(pattern);
  }
}

static void takes_the_strongest_of_several_names(void **state) {
  (void)state;
  Error err;
  Pattern *pattern = pattern_compile("load", &err);
  const char *names[] = {NULL, "load(int)", "load", "other"};
  assert_int_equal(pattern_match_any(pattern, names, 2), PATTERN_EXPRESSION);
  assert_int_equal(pattern_match_any(pattern, names, 4), PATTERN_LITERAL);
  pattern_free(pattern);
}

static void refuses_what_is_neither_name_nor_expression(void **state) {
  (void)state;
  static const char *const cases[] = {"",      "load(", "[a-z",   "*alloc", "a{2",
                                      "end\\", "[z-a]", "a{2,1}", "(?:x)",  "[[:word:]]"};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Error err;
    assert_null(pattern_compile(cases[i], &err));
    assert_non_null(strstr(err.text, cases[i]));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(matches),
      cmocka_unit_test(takes_the_strongest_of_several_names),
      cmocka_unit_test(refuses_what_is_neither_name_nor_expression),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
