"""census coverage, beside gcov and beside arithmetic."""
import json
import shutil

import pytest

from harness import run

STATEMENTS = r"""
#include <setjmp.h>
static jmp_buf escape;
static volatile int sink;
static int factorial(int n) {
  if (n < 2)
    return 1;
  return n * factorial(n - 1);
}
static void never(void) {
  sink = 1;
}
static void leap(int n) {
  if (n % 4 == 3) longjmp(escape, 1);
  sink++;
}
static int classify(int n) {
  switch (n % 7) {
    case 0: sink += 2; break;
    case 1: sink += 3;
    case 2: sink += 5; break;
    case 3: return 9;
    case 4: sink -= 1; break;
    case 9: never(); break;
    default: sink = 0;
  }
  switch (n % 6) { case 0: sink++; break; case 1: sink--; break; case 2: sink++; case 3: sink++; case 4: sink--; }
  return n;
}
int main(void) {
  int sum = 0;
  for (int i = 0; i < 50; i++) sum += i;
  for (int i = 0; i < 6; i++) for (int j = 0; j < i; j++) sum++;
  for (int i = 0; i < 30; i++) if (i % 3 == 0)
      sum += classify(i / 3);
  int n = 20;
  while (n-- > 0) {
    if (n % 2 && n % 5)
      continue;
    sum += classify(n);
  }
  do {
    sum += factorial(5);
  } while (++n < 3);
again:
  if (++n < 9) goto again;
  for (volatile int i = 0; i < 8; i++) {
    if (!setjmp(escape))
      leap(i);
  }
  if (sum < 0)
    never();
  return 0;
}
"""

CHOICE = """\
int odd(int n) {
  return n + 1;
}
int even(int n) {
  return n / 2;
}
int main(int argc, char **argv) {
  int sum = 0;
  for (int i = 0; i < 10; i++)
    if (argc > 1)
      sum += odd(i);
    else
      sum += even(i);
  return sum == 0;
}
"""
WITHOUT_ARGUMENTS = {1: 0, 2: 0, 3: 0, 4: 10, 5: 10, 6: 10, 7: 1, 8: 1, 9: 11, 10: 10, 11: 0, 13: 10, 14: 1, 15: 1}


def rows(census, by, *arguments):
    return census.json("coverage", "--by", by, *arguments)["rows"]


def lines(census, *arguments):
    return {row["line"]: row["executions"] for row in rows(census, "line", *arguments)}


def failure(census, *arguments):
    result = census.run("coverage", *arguments, status=2)
    assert not result.stdout and result.stderr.count("\n") == 1
    return result.stderr


def test_line_and_function_counts_equal_gcovs(census, build, tmp_path):
    census.record(build(STATEMENTS))
    census.native(build(tmp_path / "program.c", "--coverage", name="counted"))
    [peer] = json.loads(census.native("gcov", "--json-format", "--stdout", *tmp_path.glob("*.gcda")).stdout)["files"]
    expected, found = {row["line_number"]: row["count"] for row in peer["lines"]}, lines(census)
    text = [line.strip() for line in STATEMENTS.split("\n")]
    assert {text[line - 1] for line in found.keys() ^ expected.keys()} <= {"}", "again:"}
    both = expected.keys() & found.keys()
    expected[text.index("if (!setjmp(escape))") + 1] += 2  # the two longjmps enter it again, which gcov does not see
    assert {line: found[line] for line in both} == {line: expected[line] for line in both}
    assert {row["name"]: row["executions"] for row in rows(census, "function")} == {
        function["name"]: function["execution_count"] for function in peer["functions"]}


def test_every_view_has_counts_and_unrun_code(census, build):
    census.record(build(CHOICE))
    assert lines(census) == WITHOUT_ARGUMENTS
    assert lines(census, "--unrun") == {1: 0, 2: 0, 3: 0, 11: 0}
    assert [(row["line"], row["taken"], row["not_taken"]) for row in rows(census, "branch")] == [
        (10, 10, 0), (9, 10, 1)]
    assert [row["executions"] for row in rows(census, "block", "--focus", "odd", "--focus", "even")] == [0, 10]
    figures = {"lines": 14, "covered_lines": 10, "functions": 3, "covered_functions": 2, "branches": 4,
               "covered_branches": 3}
    [file], [module] = rows(census, "file"), rows(census, "module")
    for summary in file, module, census.json("coverage")["totals"]:
        assert {key: summary[key] for key in figures} == figures
    assert (file["unrun_lines"], file["line_rate"], module["name"]) == ("1-3, 11", pytest.approx(10 / 14), "program")
    assert "71.4% (10 of 14)" in census.run("coverage").stdout
    assert census.json("coverage", "--focus", "odd")["warnings"] == []


def test_the_gate(census, build):
    census.record(build(CHOICE))
    census.run("coverage", "--fail-under", "71.4")
    assert "coverage of lines is 71.4% (10 of 14)" in census.run("coverage", "--fail-under", "71.5%", status=1).stderr
    census.run("coverage", "--by", "branch", "--fail-under", "75")
    census.run("coverage", "--by", "function", "--fail-under", "67", status=1)
    for limit in "101", "-1", "nan", "", "80,5", "0x10":
        assert "a percentage from 0 to 100" in failure(census, "--fail-under", limit)


def test_a_base_leaves_what_only_this_run_reached(census, build):
    program = build(CHOICE)
    census.record(program)
    census.record(program, "odd")
    base = "--base", "census.data.old"
    assert lines(census, *base) == {1: 10, 2: 10, 3: 10, 11: 10}
    assert {row["name"]: row["new_lines"] for row in rows(census, "function", *base)} == {"odd": 3, "main": 1}
    assert [row["line"] for row in rows(census, "branch", *base)] == [10]
    assert {row["line"] for row in rows(census, "block", *base)} == {1, 11}
    same = census.json("coverage", "--base", "census.data")
    assert not same["rows"] and "reached nothing" in same["warnings"][0]


def test_copies_in_two_programs_count_once(census, build, tmp_path):
    census.record("sh", "-c", f"{build(CHOICE)} && {build(tmp_path / 'program.c', name='other')} odd")
    [file] = rows(census, "file")
    assert [file[key] for key in ("lines", "covered_lines", "functions", "covered_functions", "branch_rate")] == [
        14, 14, 3, 3, 1]
    assert {row["name"]: row["covered_lines"] for row in rows(census, "module")} == {"program": 10, "other": 10}
    assert lines(census)[9] == 22 and lines(census, "--process", "other")[13] == 0


@pytest.mark.parametrize("start, ending", [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n"), (b"/*\tcaf\xe9 */", b"\r")])
def test_markers_however_the_file_was_saved(census, build, tmp_path, start, ending):
    text = CHOICE.split("\n")
    for line, marker in (1, "START"), (4, "STOP"), (10, "BR_LINE"), (11, "LINE"):
        text[line - 1] += f" /* LCOV_EXCL_{marker} */"
    source = tmp_path / "my program.c"
    source.write_bytes(start + ending.join(line.encode() for line in text))
    census.record(build(source))
    assert lines(census) == {line: count for line, count in WITHOUT_ARGUMENTS.items() if count}
    assert [row["line"] for row in rows(census, "branch")] == [9]
    assert {row["name"] for row in rows(census, "function")} == {"even", "main"}
    source.rename(tmp_path / "tmp" / source.name)
    assert "--source-map" in census.json("coverage")["warnings"][0] and lines(census) == WITHOUT_ARGUMENTS
    census.run("coverage", "--fail-under", "100", "--source-map", f"{tmp_path}=tmp")


def test_system_headers_are_hidden_but_their_calls_count(census, build):
    source = """#include <bit>
                volatile unsigned a = 1, b = 2, c;
                int main() {
                  for (unsigned i = 0; i < a * 7; i++)
                    c = std::bit_ceil(+b);
                }"""
    for level in "-O0", "-O2":
        census.record(build(source, level, "-std=c++20", language="cc"))
        assert [row["name"] for row in rows(census, "file")] == ["program.cc"]
        assert lines(census)[5] == 7
        assert "bit" in [row["name"] for row in rows(census, "file", "--system", "--main-only")]


def test_without_line_data(census, build):
    census.record(build(CHOICE, "-g0"))
    for arguments in (), ("--by", "line"), ("--by", "module", "--fail-under", "1"):
        assert "program has no line data; build it with -g" in failure(census, *arguments)
    assert {row["name"]: row["executions"] for row in rows(census, "function")} == {"odd": 0, "even": 10, "main": 1}
    assert "lines" not in rows(census, "module")[0]


def test_a_gate_does_not_pass_over_a_file_without_lines(census, build, tmp_path):
    (tmp_path / "other.c").write_text("int untested(int n) { return n + 1; }")
    run("gcc", "-c", "other.c", cwd=tmp_path)
    census.record(build("int main(void) { return 0; }", tmp_path / "other.o"))
    assert "untested in program has no line data" in census.run("coverage", "--fail-under", "100", status=2).stderr
    census.run("coverage", "--fail-under", "100", "--ignore", "untested")


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_a_large_program_is_read_from_disk(census, build, tmp_path, flags):
    filler = '__asm__(".section .filler, \\"ax\\"; .type filler, @function; filler: .fill 17 << 20, 1, 0x06; .text");'
    program = build(CHOICE + filler, *flags)
    census.record(program)
    assert lines(census, "--ignore", "filler") == WITHOUT_ARGUMENTS
    (tmp_path / "saved").mkdir()
    shutil.move(program, tmp_path / "saved")
    assert "no coverage of program" in failure(census)
    build(CHOICE.replace("10", "12"), *flags)
    assert "was rebuilt after this recording" in failure(census, "--by", "function")
    assert lines(census, "--ignore", "filler", "--debug-dir", "saved") == WITHOUT_ARGUMENTS


def test_a_small_program_needs_only_the_profile(census, build):
    census.record(build(CHOICE))
    build("int main(void) {}")
    assert lines(census) == WITHOUT_ARGUMENTS
    assert "program.c changed after the recording" in census.json("coverage")["warnings"][0]
    for command in (["coverage"], ["annotate", "main"]):
        assert "program was rebuilt" in census.json(*command)["warnings"][-1]


def test_the_toolchains_sources_are_hidden(census, build):
    census.record(build('int main(void) { return 0; }\n#line 1 "/rust/deps/gimli/unit.rs"\nvoid theirs(void) {}'))
    assert [row["name"] for row in rows(census, "function")] == ["main"]


RUST_RUNTIME = ["_RNvNtCs4X4t9plMPHF_9addr2line4line9path_push", "_RNvCsfLfy6EI15iL_7___rustc12___rust_alloc",
                "_RNvXNtNtCs6O6TnIPaRGP_6object4read8read_refRShNtB2_7ReadRef19read_bytes_at_until",
                "_RNvMNtCsgEmfK2I1SDS_4core3stre4trim", "_ZN5gimli4read5parse17h0123456789abcdefE"]
NOT_RUST_RUNTIME = ["_ZN4shop3buy17h0123456789abcdefE", "_ZN6object4readEv",
                    "_ZN52_$LT$alloc..string..String$u20$as$u20$shop..Item$GT$5price17h0123456789abcdefE",
                    "_ZN49_$LT$shop..Cart$u20$as$u20$core..fmt..Display$GT$3fmt17h0123456789abcdefE"]


def test_rusts_library_is_hidden_though_it_has_no_lines(census, build):
    symbols = RUST_RUNTIME + NOT_RUST_RUNTIME
    source = "".join(f'void f{i}(void) __asm__("{symbol}"); void f{i}(void) {{}}\n' for i, symbol in enumerate(symbols))
    census.record(build(source + "int main(void) { return 0; }", "-g0"))
    assert {row["symbol"] for row in rows(census, "function")} == set(NOT_RUST_RUNTIME)
    assert {row["symbol"] for row in rows(census, "function", "--system", "--main-only")} == {*symbols, "main"}


def test_lines_of_the_toolchain_alone_are_no_line_data(census, build, tmp_path):
    (tmp_path / "std.c").write_text('#line 1 "/rustc/0123/library/std/src/rt.rs"\nvoid theirs(void) {}')
    run("gcc", "-g", "-c", "std.c", cwd=tmp_path)
    census.record(build("int main(void) { return 0; }", "-g0", tmp_path / "std.o"))
    assert "program has no line data; build it with -g" in failure(census)


def test_a_system_program_has_its_unrun_code(census):
    program = shutil.which("true")
    census.record(program)
    [module] = rows(census, "module")
    unwound = run("readelf", "--debug-dump=frames", program).stdout.count(" FDE ")
    assert module["name"] == "true" and 0 < module["covered_functions"] < unwound - 3 <= module["functions"]


def test_a_build_with_gcovs_counters_is_refused(census, build):
    census.record(build("int main(void) { return 0; }", "--coverage"))
    assert "build it without --coverage" in failure(census)
