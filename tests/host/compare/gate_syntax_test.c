// The amounts and statements of limits files and baselines.
#include "compare/gate/amount.h"
#include "compare/gate/statement.h"
#include "unit.h"

enum { ROUNDS = 2000 };

static void reads_amounts_exactly(void **state) {
  (void)state;
  static const struct {
    const char *text;
    uint64_t of_a_million;
  } cases[] = {{"0", 0},           {"1,234,567", 1234567}, {"1 000", 1000},      {"1_000", 1000},
               {"2.5e6", 2500000}, {"1.1k", 1100},         {"64 MiB", 64 << 20}, {"3G", 3000000000},
               {"0.1%", 1000},     {"+.07 %", 700},        {"250%", 2500000},    {"4611686018427387904", 1ul << 62}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Amount amount;
    assert_true(amount_parse(cases[i].text, &amount, &(Error){0}));
    assert_int_equal(amount_of(amount, 1000000), cases[i].of_a_million);
  }
  static const char *const wrong[] = {"",
                                      "%",
                                      ".",
                                      "1.000",
                                      "0,500",
                                      "1,5k",
                                      "1,500%",
                                      "2%%",
                                      "1e",
                                      "0x10",
                                      "nan",
                                      "4611686018427387905",
                                      "1e99999999999999999999",
                                      "340282366920938463463374607431768211457"};
  for (size_t i = 0; i < COUNT_OF(wrong); i++) assert_false(amount_parse(wrong[i], &(Amount){0}, &(Error){0}));
}

static void any_word_reads_back(void **state) {
  (void)state;
  static const char awkward[] = " \t\r\n\"'\\#=,;xn0\xc2\xa0\xff";
  uint64_t seed = 3;
  Arena arena = {0};
  Statement statement = {0};
  for (size_t round = 0; round < ROUNDS; round++) {
    char word[8] = "";
    for (size_t i = 1 + random_below(&seed, sizeof word - 1); i--;)
      word[i] = awkward[random_below(&seed, sizeof awkward - 1)];
    Text line = {0};
    statement_add_word(&line, word);
    text_add(&line, " Some-Key = ");
    statement_add_word(&line, word);
    text_add(&line, ", last=n log n # a remark");
    assert_true(statement_parse(text_string(&line), &statement, &arena, &(Error){0}));
    assert_true(statement.words.count == 1 && statement.settings.count == 2);
    assert_string_equal(statement.words.items[0], word);
    assert_string_equal(statement.settings.items[0].key, "some_key");
    assert_string_equal(statement.settings.items[0].value, word);
    assert_string_equal(statement.settings.items[1].value, "n log n");
    VECTOR_FREE(&line);
  }
  statement_free(&statement);
  arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(reads_amounts_exactly), cmocka_unit_test(any_word_reads_back)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
