// Any bytes become text that is safe to show and fits its width.
#include "base/text.h"

#include <string.h>

#include "base/shorten.h"
#include "unit.h"

static void groups_digits(void **state) {
  (void)state;
  static const struct {
    uint64_t number;
    const char *expected;
  } cases[] = {{0, "0"}, {999, "999"}, {1000, "1,000"}, {UINT64_MAX, "18,446,744,073,709,551,615"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Text text = {0};
    text_add_number(&text, cases[i].number, true);
    assert_string_equal(text_string(&text), cases[i].expected);
    VECTOR_FREE(&text);
  }
}

static void escapes_and_measures(void **state) {
  (void)state;
  static const struct {
    const char *name, *expected;
    size_t width;
  } cases[] = {
      {"a\nb\t", "a\\nb\\t", 6},
      {"\033[2J", "\\x1b[2J", 7},
      {"\xc2\x9b", "\\xc2\\x9b", 8},            // a control character beyond ASCII
      {"\xc0\xaf", "\\xc0\\xaf", 8},            // overlong
      {"\xed\xa0\x80", "\\xed\\xa0\\x80", 12},  // a surrogate
      {"\xe6\x97", "\\xe6\\x97", 8},            // cut short
      {"größe", "größe", 5},
      {"日本", "日本", 4},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Text text = {0};
    text_add_escaped(&text, cases[i].name);
    assert_string_equal(text_string(&text), cases[i].expected);
    assert_int_equal(text_width(&text), cases[i].width);
    VECTOR_FREE(&text);
  }
}

static void cuts_where_asked(void **state) {
  (void)state;
  static const char *const expected[] = {
      [CUT_START] = "...ghijkl", [CUT_MIDDLE] = "ab...ijkl", [CUT_END] = "abcdef..."};
  for (CutPlace place = 0; place < COUNT_OF(expected); place++) {
    Text text = {0};
    text_add(&text, "abcdefghijkl");
    text_cut(&text, 9, place);
    assert_string_equal(text_string(&text), expected[place]);
    VECTOR_FREE(&text);
  }
}

static void any_name_ends_up_safe_and_narrow(void **state) {
  (void)state;
  static const char *const pieces[] = {"a", "<", ">", "operator<", "\n", "\xff", "\xe6", "\x97", "é", "日", "\xcc\x81"};
  uint64_t seed = 7;
  for (int round = 0; round < 5000; round++) {
    Text name = {0}, text = {0};
    for (uint64_t left = random_below(&seed, 30); left; left--)
      text_add(&name, pieces[random_below(&seed, COUNT_OF(pieces))]);
    size_t width = 3 + random_below(&seed, 30);
    text_add_escaped(&text, text_string(&name));
    shorten_name(&text, width);
    text_cut(&text, width, random_below(&seed, 3));
    assert_true(text_width(&text) <= width);
    for (const char *c = text_string(&text); *c;) {
      uint32_t code;
      size_t length = text_decode(c, &code);
      assert_true(length && !text_is_control(code));
      c += length;
    }
    VECTOR_FREE(&name);
    VECTOR_FREE(&text);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(groups_digits),
      cmocka_unit_test(escapes_and_measures),
      cmocka_unit_test(cuts_where_asked),
      cmocka_unit_test(any_name_ends_up_safe_and_narrow),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
