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
    [CALL_PATH] = {"path", COLUMN_LIST, COLUMN_DETAIL, path_items, .item_column_count = 1},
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
       "instructions      %  name                            file\n"
       "       6,000  75.0%  std::vector<unsigned long>::at  vector.h\n"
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

static void add_random_word(Text *text, uint64_t *seed) {
  text_add(text, "X");
  for (uint64_t left = random_below(seed, 24); left; left--)
    text_add_repeated(text, (char)('a' + random_below(seed, 26)), 1);
}

// A C++ or Rust name, whose last identifier is put in `last`.
static void add_random_name(Text *text, uint64_t *seed, int depth, Text *last) {
  if (random_below(seed, 4) == 0 && depth) {
    text_add(text, "<");
    add_random_name(text, seed, depth - 1, last);
    text_add(text, " as core::Trait>::");
  }
  for (uint64_t scopes = 1 + random_below(seed, 4); scopes--;) {
    Text word = {0};
    add_random_word(&word, seed);
    text_add(text, text_string(&word));
    if (depth && random_below(seed, 2)) {
      text_add(text, random_below(seed, 4) ? "<" : "::<");
      add_random_name(text, seed, depth - 1, last);
      text_add(text, ">");
    }
    if (scopes) text_add(text, "::");
    VECTOR_FREE(last);
    *last = word;
  }
}

static void check_random_table(uint64_t *seed, size_t width, bool is_drawn) {
  enum { ROWS = 4, FUNCTION = 3 };
  const Column wide_columns[] = {{"instructions", COLUMN_COUNT, .traits = COLUMN_SHARE},
                                 {"inclusive", COLUMN_COUNT, .traits = COLUMN_SHARE},
                                 {"calls", COLUMN_COUNT, .traits = 0},
                                 {"name", COLUMN_TEXT, .traits = COLUMN_SYMBOL | (is_drawn ? COLUMN_DRAWN : 0)},
                                 {"file", COLUMN_TEXT, .traits = COLUMN_PATH}};
  Table table = table_new(wide_columns, COUNT_OF(wide_columns), (uint64_t)1 << 36);
  Text lasts[ROWS] = {0};
  for (size_t i = 0; i < ROWS; i++) {
    Row *row = table_add_row(&table);
    for (size_t j = 0; j < FUNCTION; j++) row_set_number(row, j, table.whole >> random_below(seed, 36));
    Text name = {0};
    for (uint64_t left = is_drawn ? random_below(seed, 40) : 0; left; left--) text_add(&name, "│ ");
    add_random_name(&name, seed, (int)random_below(seed, 3), &lasts[i]);
    row_set_text(row, FUNCTION, arena_string(&table.arena, text_string(&name)));
    row_set_text(row, FUNCTION + 1, "/home/someone/project/source.cc");
    VECTOR_FREE(&name);
  }
  Output out = {.width = width};
  format_text_rows(&out, &table, ROWS);
  char *rest = (char *)text_string(&out.text), *headings = strsep(&rest, "\n");
  assert_true(strlen(headings) <= width && strstr(headings, "instructions"));
  for (size_t i = 0; i < ROWS; i++) {
    char *line = strsep(&rest, "\n");
    assert_true(text_width(&(Text){line, .count = strlen(line)}) <= width);
    assert_non_null(strstr(line, text_string(&lasts[i])));
    const char *name = table.rows.items[i]->cells[FUNCTION].text;
    if (strstr(headings, "file") && strlen(name) <= 100) assert_non_null(strstr(line, name));  // columns go first
    VECTOR_FREE(&lasts[i]);
  }
  VECTOR_FREE(&out.text);
  table_free(&table);
}

static void text_fits_and_keeps_every_last_identifier(void **state) {
  (void)state;
  uint64_t seed = 15;
  for (size_t round = 0; round < 3000; round++) check_random_table(&seed, 60 + 20 * (round % 5), round % 3 == 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_format_has_its_layout),
      cmocka_unit_test(text_fits_and_keeps_every_last_identifier),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
