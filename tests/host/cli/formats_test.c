// One table in each of the four formats.
#include "cli/format/formats.h"

#include <string.h>

#include "unit.h"

enum { INSTRUCTIONS, NAME, FILE_PATH, ADDRESS, CALL_PATH };

static const Column path_items[] = {{.type = COLUMN_TEXT, .traits = COLUMN_SYMBOL}};
static const Column columns[] = {
    [INSTRUCTIONS] = {"instructions", COLUMN_COUNT, .traits = COLUMN_SHARE},
    [NAME] = {"name", COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [FILE_PATH] = {"file", COLUMN_TEXT, .traits = COLUMN_PATH},
    [ADDRESS] = {"address", COLUMN_ADDRESS, .traits = COLUMN_DETAIL},
    [CALL_PATH] = {"path", COLUMN_LIST, COLUMN_DETAIL, path_items, 1},
};

static Table sample_table(void) {
  Table table = table_new(columns, COUNT_OF(columns), 8000);
  Row *row = table_add_row(&table);
  row_set_number(row, INSTRUCTIONS, 6000);
  row_set_text(row, NAME, "std::vector<unsigned long>::at");
  row_set_text(row, FILE_PATH, "/usr/include/bits/vector.h");
  row_set_number(row, ADDRESS, 255);
  List *path = table_new_list(&table, &columns[CALL_PATH], 2);
  row_set_text(path->rows[0], 0, "main");
  row_set_text(path->rows[1], 0, "at");
  row_set(row, CALL_PATH, (Cell){.list = path});

  row = table_add_row(&table);
  row_set_number(row, INSTRUCTIONS, 20);
  row_set_text(row, NAME, "=a|\"b\"\n\xff");
  table_add_row(&table);
  return table;
}

// The caller frees the result.
static char *printed(Format *format, size_t width) {
  static const char *const command[] = {"sh", "-c", "it's"};
  static const Total total = {"instructions", 8000};
  Table table = sample_table();
  Envelope envelope = {command, 3, .has_exit_status = true, .exit_status = 3, .totals = &total, .total_count = 1};
  Page page = {&table, 2, &envelope, .warnings = {(const char *[]){"<cut> short"}, 1, 1}};
  char *result;
  size_t size;
  Output out = {.stream = open_memstream(&result, &size), .width = width};
  format(&out, &page);
  output_close(&out);
  fclose(out.stream);
  table_free(&table);
  return result;
}

static void each_format_has_its_layout(void **state) {
  (void)state;
  static const struct {
    Format *format;
    size_t width;
    const char *expected;
  } cases[] = {
      {format_text, SIZE_MAX,
       "8,000 instructions, exit status 3, incomplete: sh -c 'it'\\''s'\n\n"
       "instructions      %  name                            file\n"
       "       6,000  75.0%  std::vector<unsigned long>::at  /usr/include/bits/vector.h\n"
       "          20   0.3%  =a|\"b\"\\n\\xff\n"
       "1 more row; --top 0 shows all\n"},
      {format_text, 62,
       "8,000 instructions, exit status 3, incomplete: sh -c 'it'\\''s'\n\n"
       "instructions      %  name                        file\n"
       "       6,000  75.0%  std::vector<...>::at        ...s/vector.h\n"
       "          20   0.3%  =a|\"b\"\\n\\xff\n"
       "1 more row; --top 0 shows all\n"},
      {format_json, 40,
       "{\"format\": 1, \"command\": [\"sh\", \"-c\", \"it's\"], \"exit_status\": 3, \"complete\": false, "
       "\"warnings\": [\"<cut> short\"],\n \"totals\": {\"instructions\": 8000}, \"rows\": [\n"
       "  {\"instructions\": 6000, \"name\": \"std::vector<unsigned long>::at\", "
       "\"file\": \"/usr/include/bits/vector.h\", \"address\": 255, \"path\": [\"main\", \"at\"]},\n"
       "  {\"instructions\": 20, \"name\": \"=a|\\\"b\\\"\\u000a\\\\xff\"}]}\n"},
      {format_csv, 40,
       "instructions,name,file,address,path\n"
       "6000,std::vector<unsigned long>::at,/usr/include/bits/vector.h,0xff,\"[\"\"main\"\", \"\"at\"\"]\"\n"
       "20,\"'=a|\"\"b\"\"\\n\\xff\",,,\n"},
      {format_markdown, 40,
       "| instructions | % | name | file |\n| ---: | ---: | --- | --- |\n"
       "| 6,000 | 75.0% | std::vector\\<unsigned long\\>::at | /usr/include/bits/vector.h |\n"
       "| 20 | 0.3% | =a\\|\"b\"\\\\n\\\\xff |  |\n\n"
       "1 more row; --top 0 shows all\n\n"
       "8,000 instructions, exit status 3, incomplete: sh -c 'it'\\\\''s'\n\n"
       "Warning: \\<cut\\> short\n"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char *text = printed(cases[i].format, cases[i].width);
    assert_string_equal(text, cases[i].expected);
    free(text);
  }
}

static void text_fits_every_width_and_keeps_its_figures(void **state) {
  (void)state;
  for (size_t width = 32; width < 100; width++) {
    char *text = printed(format_text, width);
    assert_non_null(strstr(text, "6,000  75.0%  s"));
    for (const char *line = text; *line; line = strchr(line, '\n') + 1) assert_true(strcspn(line, "\n") <= width);
    free(text);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_format_has_its_layout),
      cmocka_unit_test(text_fits_every_width_and_keeps_its_figures),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
