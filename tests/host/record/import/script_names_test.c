// The names, lines and sources of scripts' functions.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "import/names/jit_lines.h"
#include "import/names/python_lines.h"
#include "import/names/script_names.h"

static void names_are_taken_apart(void **state) {
  (void)state;
  static const struct {
    const char *text, *name, *file;
    uint32_t line;
  } cases[] = {
      {"py::A.f.<locals>.g:/a:b/c d.py", "A.f.<locals>.g", "/a:b/c d.py", 0},
      {"py::f:<frozen os>", "f", "<frozen os>", 0},
      {"JS:~f /a b/c.js:3:16", "f", "/a b/c.js", 3},
      {"JS:*'get x /a.js:7:1", "get x", "/a.js", 7},
      {"JS:o+open node:fs:12:3", "open", "node:fs", 12},
      {"LazyCompile:*f file:///a%20b.mjs?v=1:2:1", "f", "/a b.mjs", 2},
      {"Eval:~ /a.js:1:1", "<module>", "/a.js", 1},
      {"Script:~ /a.js:1", "<module>", "/a.js", 1},
      {"JS:^ [eval]:1:9", "<anonymous>", "[eval]", 1},
      {"JS:~f :2:9", "f", NULL, 2},
      {"JS:add-3-liftoff", "add", NULL, 0},
      {"long a.B.f(int, java.lang.String[])", "a.B.f", NULL, 0},
      {"void B$$Lambda/0x00007f3c01000a00.run()", "B$$Lambda.run", NULL, 0},
      {"Builtin:ArrayMap", NULL, NULL, 0},
      {"RegExp:a b.(c)", NULL, NULL, 0},
      {"StubRoutines (1)", NULL, NULL, 0},
      {"I2C/C2I adapters(0xb)", NULL, NULL, 0},
      {"py::", NULL, NULL, 0},
      {"JS:", NULL, NULL, 0},
  };
  Arena arena = {0};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ScriptName name;
    assert_int_equal(script_name_parse(cases[i].text, &arena, &name), cases[i].name != NULL);
    if (!cases[i].name) continue;
    assert_string_equal(name.names.name, cases[i].name);
    assert_string_not_equal(name.names.symbol, name.names.name);
    assert_string_equal(name.file ? name.file : "none", cases[i].file ? cases[i].file : "none");
    assert_int_equal(name.line, cases[i].line);
  }
  arena_free(&arena);
}

static void add_entry(Text *record, uint64_t address, uint32_t line, const char *name, size_t size) {
  text_add_bytes(record, (const char *)(const uint64_t[]){address, line}, 2 * sizeof address);
  text_add_bytes(record, name, size);
}

static void lines_survive_repeated_and_damaged_names(void **state) {
  (void)state;
  Text record = {0};
  add_entry(&record, 0x7000, 1, "a.js", sizeof "a.js");
  add_entry(&record, 0x7004, 2, "\xff", sizeof "\xff");
  add_entry(&record, 0x7008, 3, "\1\0\0\0bc.js", sizeof "\1\0\0\0bc.js");
  add_entry(&record, 0x700c, 4, "def.js\0\0\0", sizeof "def.js\0\0\0");
  static const size_t sizes[] = {4, 4, 9, 6};
  for (size_t size = record.count + 1; size--;) {
    JitLineReader reader = {{(const uint8_t *)record.items, size}, 0x7000, .size = 0x10};
    size_t count = 0;
    for (; jit_lines_next(&reader); count++) {
      assert_int_equal(reader.offset, 4 * count);
      assert_int_equal(reader.line, count + 1);
      if (size == record.count) assert_int_equal(reader.name.size, sizes[count]);
    }
    if (size == record.count) assert_int_equal(count, COUNT_OF(sizes));
  }
  VECTOR_FREE(&record);
}

static void python_s_definitions_are_found(void **state) {
  (void)state;
  FILE *file = tmpfile();
  (void)fputs(
      "\xef\xbb\xbf"
      "def f(a,\r\n"
      "b='('):  # )'\r\n"
      "\t'''\r\n"
      "def hidden(): \\'''\r\n"
      "'''\r\n"
      "\r\n"
      "\tasync def g[T](): pass\r\n"
      "class A(B):\n"
      "# a comment\n"
      "  @property\n"
      "  def x(self): pass\n"
      "  def x(self, value): pass\n"
      "  def f(self): pass\n",
      file);
  (void)fflush(file);
  char *path = memory_format("/proc/self/fd/%d", fileno(file));
  static const struct {
    const char *name;
    uint32_t line;
  } cases[] = {{"f", 1},    {"hidden", 0},   {"f.<locals>.g", 7},           {"A", 8},       {"A.x", 0},
               {"A.f", 13}, {"<module>", 1}, {"A.f.<locals>.<lambda>", 13}, {"<lambda>", 0}};
  Map known = {0};
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_int_equal(python_line_of(&known, path, cases[i].name), cases[i].line);
  assert_int_equal(python_line_of(&known, "<string>", "<module>"), 0);
  map_free(&known);
  free(path);
  (void)fclose(file);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(names_are_taken_apart),
                                     cmocka_unit_test(lines_survive_repeated_and_damaged_names),
                                     cmocka_unit_test(python_s_definitions_are_found)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
