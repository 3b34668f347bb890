// Command lines against a table of options.
#include "cli/options.h"

#include "unit.h"

typedef struct {
  bool quiet;
  const char *output;
  Words focus;
  OptionalNumber top;
  unsigned by;
} Settings;

static const char *view_name(unsigned index) { return (const char *[]){"function", "line", NULL}[index]; }

static const Option options[] = {
    {"quiet", 'q', OPTION_FLAG, .offset = offsetof(Settings, quiet)},
    {"output", 'o', OPTION_TEXT, offsetof(Settings, output), .value = "FILE"},
    {"focus", 0, OPTION_WORDS, offsetof(Settings, focus), .value = "PATTERN"},
    {"top", 0, OPTION_NUMBER, offsetof(Settings, top), .value = "N"},
    {"by", 0, OPTION_CHOICE, offsetof(Settings, by), .value = "VIEW", .choices = view_name},
    {0},
};
static const OptionGroup groups[] = {{.options = options}, {0}};

static void stores_every_form(void **state) {
  (void)state;
  Settings settings = {0};
  OptionParser parser = {.groups = groups, .settings = &settings};
  char *words[] = {"-qofile", "one", "--focus", "-a", "--focus=b=c", "--top", "1,500", "--by=Line", "--", "-q", NULL};
  assert_true(options_parse(&parser, words, &(Error){0}));
  assert_true(settings.quiet);
  assert_string_equal(settings.output, "file");
  assert_int_equal(settings.focus.count, 2);
  assert_string_equal(settings.focus.items[0], "-a");
  assert_string_equal(settings.focus.items[1], "b=c");
  assert_int_equal(settings.top.value, 1500);
  assert_int_equal(settings.by, 1);
  assert_int_equal(parser.operands.count, 2);
  assert_string_equal(parser.operands.items[1], "-q");
  options_free(&parser);
}

static void leaves_a_programs_options_alone(void **state) {
  (void)state;
  Settings settings = {0};
  OptionParser parser = {.groups = groups, .settings = &settings, .stop_at_operand = true};
  assert_true(options_parse(&parser, (char *[]){"grep", "-q", "--", "--help", NULL}, &(Error){0}));
  assert_false(settings.quiet || parser.wants_help);
  assert_int_equal(parser.operands.count, 4);
  assert_null(parser.operands.items[4]);
  options_free(&parser);
}

static void words_its_refusals(void **state) {
  (void)state;
  static char *const cases[][2] = {
      {"--ouptut=x", "unknown option '--ouptut'; did you mean '--output'?"},
      {"-output", "unknown option '-output'; did you mean '--output'?"},
      {"-z", "unknown option '-z'; --help lists the options"},
      {"--quiet=yes", "--quiet takes no value"},
      {"-o", "--output needs a value: --output FILE"},
      {"--top=-1", "--top needs a whole number, not '-1'"},
      {"--top=1,5", "--top needs a whole number, not '1,5'"},
      {"--top=18446744073709551616", "--top needs a whole number, not '18446744073709551616'"},
      {"--by=lines", "--by cannot be 'lines'; did you mean 'line'?"},
      {"--by=colour", "--by cannot be 'colour'; choose function, line"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    OptionParser parser = {.groups = groups, .settings = &(Settings){0}};
    Error err;
    assert_false(options_parse(&parser, (char *[]){cases[i][0], NULL}, &err));
    assert_string_equal(err.text, cases[i][1]);
    options_free(&parser);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(stores_every_form),
      cmocka_unit_test(leaves_a_programs_options_alone),
      cmocka_unit_test(words_its_refusals),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
