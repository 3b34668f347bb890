"""Functions that a compiler, linker or optimiser has folded into one, split or moved."""
import pytest
from harness import run

LOOP = "(void) {\n  for (int i = 0; i < 1000; i++)\n    x++;\n}\n"
LOCAL = "__attribute__((noinline)) static void "
# The bodies are on lines 4, 8 and 12 of the one, and 4 and 8 of the other.
FIRST = f"""volatile int x; void other(void), enter(void);
void never{LOOP}{LOCAL}local{LOOP}{LOCAL}called{LOOP}int main(int count, char **words) {{
  if (count > 5) never(), local(), other(), enter();
  called();
  return 0;
}}
"""
SECOND = f"extern volatile int x;\nvoid other{LOOP}{LOCAL}local{LOOP}void enter(void) {{ local(); x = 0; }}\n"
FOLD = ["-ffunction-sections", "-Wl,--icf=all"]
BODIES = [("first.c", 4), ("first.c", 8), ("first.c", 12), ("second.c", 4), ("second.c", 8)]


def link(census, *flags, compiler="gcc"):
    (census.folder / "first.c").write_text(FIRST)
    (census.folder / "second.c").write_text(SECOND)
    census.native(compiler, "-g", *flags, "first.c", "second.c", "-o", "program")
    return census.folder / "program"


def by_place(rows, key):
    return {(row["file"].rsplit("/")[-1], row["line"]): row.get(key) for row in rows if row.get("line")}


def covered(census, by, key="executions"):
    return by_place(census.json("coverage", "--by", by)["rows"], key)


def names_in(row):
    return sorted([row["name"], *row["shared_with"].split(", ")])


@pytest.mark.parametrize("compiler, linker, flag", [
    ("gcc", "gold", "-O0"), ("gcc", "lld", "-O0"), ("gcc", "mold", "-O0"), ("clang", "lld", "-gsplit-dwarf")])
def test_each_folded_function_has_the_shared_counts(census, compiler, linker, flag):
    census.record(link(census, f"-fuse-ld={linker}", "-fPIC", flag, *FOLD, compiler=compiler))
    report = census.json("report", "--main-only")
    assert names_in(report["rows"][0]) == ["called", "local", "local", "never", "other"]
    assert report["rows"][0]["calls"] == 1
    assert sum(row["instructions"] for row in census.rows()) == census.json("report")["totals"]["instructions"]
    lines, shared = covered(census, "line"), covered(census, "line", "shared")
    assert [(lines[place], shared[place]) for place in BODIES] == [(1000, True)] * 5
    assert not shared["first.c", 16]
    names = covered(census, "function", "name")
    assert [names[file, line - 2] for file, line in BODIES] == ["never", "local", "called", "other", "local"]
    costs = by_place(census.rows("line", "--main-only"), "instructions")
    assert [costs[place] for place in BODIES] == [5 * 1000] * 5  # x++ takes five instructions under -fPIC
    assert census.rows("function", "--focus", "called")[0] == report["rows"][0]
    assert by_place(census.json("annotate", "second.c", "--source-only")["rows"], "executions")["second.c", 8] == 1000


def test_folded_functions_without_symbols_are_found_by_their_lines(census):
    program = link(census, "-fuse-ld=mold", "-fPIC", *FOLD)
    census.native("strip", "-N", "called", "-N", "local", "-N", "other", program)  # as mold 2 does
    census.record(program)
    assert names_in(census.rows("function", "--main-only")[0]) == ["called", "local", "local", "never", "other"]
    assert [covered(census, "line")[place] for place in BODIES] == [1000] * 5


def test_folded_functions_survive_merging_symbolizing_and_comparing(census):
    program = link(census, "-fuse-ld=lld", "-Wl,--build-id", *FOLD)
    census.record(program, flags=["-o", "one.data"])
    expected = census.json("coverage", "--by", "line", "-i", "one.data")["rows"]
    (census.folder / "debug").mkdir()
    run("objcopy", "--only-keep-debug", program, census.folder / "debug" / "program.debug")
    run("strip", program)
    census.record(program)
    census.run("symbolize", "--debug-dir", "debug")
    assert census.json("coverage", "--by", "line")["rows"] == expected
    assert not census.json("diff", "one.data", "census.data", "--main-only")["rows"]
    census.run("merge", "one.data", "census.data", "-o", "both.data")
    assert census.json("coverage", "--by", "line", "-i", "both.data")["rows"] == [
        row | {"executions": 2 * row["executions"]} for row in expected]


def test_views_of_calls_and_exports_tell_of_shared_code(census):
    census.record(link(census, "-fuse-ld=lld", *FOLD))
    for view in ["tree"], ["callees", "main"], ["report", "--by", "path"]:
        [row] = [row for row in census.json(*view, "--main-only")["rows"] if row.get("shared_with")]
        assert names_in(row) == ["called", "local", "local", "never", "other"]
    assert "(shared with " in census.run("tree", "--focus", "called").stdout
    assert "folded into one" in census.run("export", "-f", "callgrind").stderr


@pytest.mark.parametrize("runs", [("apart.data", "census.data"), ("census.data", "apart.data")])
def test_folded_code_is_compared_with_the_function_that_ran(census, runs):
    census.record(link(census, "-fuse-ld=lld"), flags=["-o", "apart.data"])
    census.record(link(census, "-fuse-ld=lld", *FOLD))
    assert not census.json("diff", *runs, "--main-only")["rows"]
    census.run("check", *runs, "--function-limit", "called:instructions=1%")


def test_a_change_in_shared_code_is_marked(census):
    program = link(census, "-fuse-ld=lld", *FOLD)
    census.record(program, flags=["-o", "old.data"])
    census.record(program, *"12345")
    assert "folded into it" in census.run("diff", "old.data", "census.data").stderr


@pytest.mark.parametrize("flag", ["-g", "-flto", "-g0"])
def test_functions_that_gcc_folded(census, flag):
    census.record(link(census, "-O2", flag))
    assert {"called", "local"} <= {name.split(".")[0] for name in names_in(census.rows("function", "--main-only")[0])}
    if flag != "-g0":
        assert [covered(census, "function")["first.c", line] for line in (6, 10)] == [1, 1]


def test_functions_that_bolt_folded(census):
    run("llvm-bolt-19", link(census, "-Wl,-q"), "-o", census.folder / "folded", "-lite=0", "-icf",
        "-update-debug-sections")
    census.record("./folded")
    assert names_in(census.rows("function", "--main-only")[0]) == ["called", "local", "local", "never", "other"]
    assert [covered(census, "function")[file, line - 2] for file, line in BODIES] == [1] * 5


def test_instances_of_a_template_count_once_on_their_line(census, build):
    census.record(build("""volatile int x;
        template <typename T> void spin(T *) { for (int i = 0; i < 100; i++)
          x = 1;
        }
        struct Plain { Plain(); }; Plain::Plain() { x = 2; }
        int main() { spin<int>(0); spin<long>(0); Plain plain; }""", "-fuse-ld=lld", *FOLD, language="cc"))
    rows = census.rows("function", "--main-only")
    assert [names_in(row) for row in rows if row.get("shared_with")] == [["spin<int>", "spin<long>"]]
    assert covered(census, "line")["program.cc", 3] == 200


def test_rust_names_that_differ_only_after_a_dot(census, build):
    one, two = (f"_ZN4a..{name}1f17h0123456789abcdefE" for name in "bc")
    census.record(build(f'void f(void) __asm__("{one}"); void f(void) {{}} int main(void) {{ f(); }}\n'
                        f'void g(void) __asm__("{two}") __attribute__((alias("{one}")));'))
    assert [names_in(row) for row in census.rows() if row.get("shared_with")] == [["a::b::f", "a::c::f"]]


def test_an_alias_is_no_second_function(census, build):
    census.record(build('void f(void) {}\nvoid g(void) __attribute__((alias("f")));\nint main(void) { g(); }',
                        "-static"))
    assert not any(row.get("shared_with") for row in census.rows())


def test_probes_find_a_folded_function(census):
    census.record(link(census, "-fuse-ld=lld", *FOLD), flags=["--probe", "--coverage", "block"])
    assert all(covered(census, "line")[place] for place in BODIES)


BRANCHY = """#include <stdio.h>
volatile int x;
__attribute__((noinline)) void idle(void) { x = 7; }
__attribute__((noinline)) void step(int i) {
  if (__builtin_expect(i % 10 == 0, 0))
    printf("%d\\n", i);
  else
    x++;
  x += 2;
}
int main(int count, char **words) {
  for (int i = 0; i < 100; i++) step(i);
  if (count > 5) idle();
}
"""


def figures(census, program, *flags):
    census.record(program, flags=flags)
    functions = {row["name"]: row["executions"] for row in census.json("coverage", "--by", "function")["rows"]}
    lines = covered(census, "line")
    calls = {row["name"]: row["calls"] for row in census.rows("function", "--main-only") if row["name"] in functions}
    return functions, [lines["program.c", line] for line in (3, 6, 8, 9)], calls


@pytest.mark.parametrize("flags", [(), ("--probe", "--time", "--coverage", "block")], ids=["counted", "probed"])
@pytest.mark.parametrize("tool", ["bolt", "clang"])
def test_code_that_was_split_and_moved(census, build, tool, flags):
    plain, moved = build(BRANCHY, "-O1", "-Wl,-q"), census.folder / "moved"
    if tool == "bolt":
        run("llvm-bolt-19", plain, "-o", moved, "-lite=0", "-update-debug-sections", "-split-functions",
            "-split-strategy=all", "-reorder-blocks=reverse")
    else:
        run("clang", "-g", "-O1", "-fbasic-block-sections=all", "-funique-basic-block-section-names", f"{plain}.c",
            "-o", moved)
    assert run("nm", moved).stdout.count(" step.") > 1
    assert figures(census, moved, *flags) == figures(census, plain, *flags)
