"""census diff: exact changes, and functions and lines that are known again after a rebuild."""
import pytest

from gated import line_of
from harness import run

SPIN = '__asm__ volatile("mov %0, %%rcx; 1: dec %%rcx; jnz 1b" : : "r"((long)({})) : "rcx", "cc");'


def changes(census, *arguments, key="name"):
    return {row[key]: row["change"] for row in census.json("diff", *arguments)["rows"]}


def record(census, program, name):
    census.record(program, flags=["--reproducible", "-o", name])
    return name


def test_each_view(census, gated):
    runs = gated("old.data"), gated("new.data", parse=103000, below_render=101000, render=198000)
    result = census.json("diff", *runs)
    assert [(row["name"], row["change"], row["status"]) for row in result["rows"]] == [
        ("parse", 6000, "changed"), ("render", -4000, "changed"), ("shared", 2000, "changed")]
    assert all(row["new"] - row["old"] == row["change"] for row in result["rows"])
    assert result["totals"]["change"] == 4000 and result["totals"]["new"] == result["totals"]["instructions"]
    assert result["warnings"] == []
    assert changes(census, *runs, "--by", "module") == {"gated": 4000}
    assert changes(census, *runs, "--by", "region") == {"outside": 6000, "drawing": -2000}
    assert changes(census, *runs, "--by", "line", key="line") == {
        line_of("in parse"): 6000, line_of("in render"): -4000, line_of("in shared"): 2000}
    paths = census.json("diff", *runs, "--by", "path")["rows"]
    assert [(row["path"][-2:], row["change"]) for row in paths] == [
        (["main", "parse"], 6000), (["main", "render"], -4000), (["render", "shared"], 2000)]
    assert changes(census, *runs, "--metric", "inclusive")["render"] == -2000
    assert changes(census, *runs, "--region", "drawing") == {"render": -4000, "shared": 2000}
    assert changes(census, *runs, "--ignore", "parse", "--min-change", "4000") == {"render": -4000}


def test_other_metrics(census, gated):
    runs = gated("old.data", "--heap"), gated("new.data", "--heap", calls=107, blocks=13, fill=1500)
    for metric, name, change, line in [("calls", "tiny", 7, "the calls"), ("allocations", "allocate", 3, "allocations"),
                                       ("peak_bytes", "allocate", 3000, "allocations"),
                                       ("rep_iterations", "fill", 500, "repetitions")]:
        assert changes(census, *runs, "--metric", metric, "--main-only") == {name: change}
        assert changes(census, *runs, "--metric", metric, "--by", "line", "--main-only", key="line")[
            line_of(line)] == change
    assert "record with --heap" in census.run("diff", gated("a.data"), runs[1], "--metric", "bytes", status=2).stderr


def test_the_default_is_the_last_two_runs(census, gated):
    gated("census.data.old")
    gated("census.data", parse=100001)
    assert changes(census) == changes(census, "census.data.old") == {"parse": 2}


def test_doubtful_runs_are_shown_with_a_warning(census, gated):
    assert "not comparable" in census.run("diff", gated("a.data"), gated("b.data", "--flat")).stderr
    assert "SIGSEGV" in census.run("diff", "a.data", gated("c.data", signal=11)).stderr


@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-g0"], ["-O2", "-s"]])
def test_a_rebuild_elsewhere_with_moved_code_shows_no_row(census, build, tmp_path, flags):
    text = f"""
        __attribute__((noipa)) static void first(void) {{ {SPIN.format(500)} }}
        __attribute__((noipa)) void second(void) {{ {SPIN.format(700)} {SPIN.format(9)} }}
        int main(void) {{ first(); second(); return 0; }}"""
    for folder, before in [("one", ""), ("two", '// A remark\n\n__asm__(".text; .skip 64");\n')]:
        (tmp_path / folder).mkdir()
        record(census, build(before + text, *flags, name=f"{folder}/program"), f"{folder}.data")
    for view in ["function", "line", "module", "path"]:
        assert census.json("diff", "one.data", "two.data", "--by", view)["rows"] == []


def test_inserted_lines_do_not_shift_the_others(census, build):
    def source(extra, last):
        return "\n".join(["int main(void) {", SPIN.format(100), *extra, SPIN.format(200), SPIN.format(last), "}"])

    record(census, build(source([], 300)), "old.data")
    record(census, build(source(["", SPIN.format(50)], 305)), "new.data")
    rows = census.json("diff", "old.data", "new.data", "--by", "line")["rows"]
    assert [(row["line"], row.get("old_line"), row["change"], row["status"]) for row in rows] == [
        (4, None, 102, "added"), (6, 4, 10, "changed")]


def test_a_line_is_known_again_by_what_it_calls(census, build):
    for lines, profile in (["gone();", "kept();"], "old.data"), (["kept();", SPIN.format(50)], "new.data"):
        source = ["void gone(void) {} void kept(void) {}", "int main(void) {", *lines, "return 0; }"]
        record(census, build("\n".join(source)), profile)
    rows = census.json("diff", "old.data", "new.data", "--by", "line", "--focus", "main")["rows"]
    assert [(row["line"], row["change"], row["status"]) for row in rows] == [(4, 102, "added"), (3, -1, "removed")]


@pytest.mark.parametrize("old, new, name", [
    ("work", "work.constprop.0", "work"), ("work.constprop.3.isra.0", "work.part.1", "work"),
    ("work.llvm.123456", "work.llvm.987", "work"), ("work.lto_priv.0", "work.cold", "work"),
    ("_Z4worki", "_Z4worki.constprop.7", "work"),
    ("_ZN4demo4work17h0123456789abcdefE", "_ZN4demo4work17hfedcba9876543210E.llvm.55", "demo::work"),
    ("_RNvCs1234_4demo4work", "_RNvCsabcd_4demo4work", "demo::work")])
def test_suffixes_and_hashes(census, build, old, new, name):
    for symbol, laps, profile in [(old, 100, "old.data"), (new, 105, "new.data")]:
        text = f'void f(void) __asm__("{symbol}"); void f(void) {{ {SPIN.format(laps)} }} int main(void) {{ f(); }}'
        record(census, build(text, "-g0"), profile)
    assert changes(census, "old.data", "new.data") == {name: 10}


def test_overloads_stay_apart(census, build):
    for first, second, profile in [(100, 200, "old.data"), (200, 100, "new.data")]:
        text = f"""void work(int) {{ {SPIN.format(first)} }} void work(char) {{ {SPIN.format(second)} }}
                   int main() {{ work(1); work('a'); }}"""
        record(census, build(text, language="cc"), profile)
    assert changes(census, "old.data", "new.data", key="full_name") == {"work(int)": 200, "work(char)": -200}


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_statics_of_one_name_stay_apart(census, build, tmp_path, debug):
    for laps, profile in [((100, 200), "old.data"), ((200, 100), "new.data")]:
        for name, count in zip("ab", laps):
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / "part.c").write_text(
                f"static void helper(void) {{ {SPIN.format(count)} }} void {name}(void) {{ helper(); }}")
        record(census, build("void a(void), b(void); int main(void) { a(); b(); }", tmp_path / "a/part.c",
                             tmp_path / "b/part.c", debug), profile)
    census.run("baseline", "old.data", "-o", "old.txt")
    for old in ["old.data", "old.txt"]:
        rows = census.json("diff", old, "new.data")["rows"]
        assert [(row["name"], row["change"]) for row in rows] == [("helper", 200), ("helper", -200)]


def test_added_removed_and_a_changed_library(census, build, tmp_path):
    for version, name in [(1, "before"), (2, "after")]:
        library = build(f"static void {name}(void) {{}} void entry(void) {{ {name}(); }}", "-shared", "-fPIC",
                        "-Wl,-soname,libpart.so", name=f"libpart.so.{version}")
        run("ln", "-sf", library, tmp_path / "libpart.so")
        program = build("void entry(void); int main(void) { entry(); }", library, f"-Wl,-rpath,{tmp_path}")
        record(census, program, f"{version}.data")
    result = census.json("diff", "1.data", "2.data")
    assert {row["name"]: row["status"] for row in result["rows"]} == {"before": "removed", "after": "added"}
    assert len(result["warnings"]) == 1 and "build id of libpart.so.2 changed" in result["warnings"][0]


def test_lines_that_are_no_longer_inlined_are_not_mistaken_for_others(census, build):
    for inlining, profile in [("always_inline", "old.data"), ("noinline", "new.data")]:
        lines = [f"static inline __attribute__(({inlining})) void part(void) {{", SPIN.format(100), "}",
                 "void keep(void (**at)(void)) { *at = part; }", "int main(void) {", "part();",
                 SPIN.format(100 if profile == "new.data" else 70), "}"]
        record(census, build("\n".join(lines), "-O1"), profile)
    rows = census.json("diff", "old.data", "new.data", "--by", "line", "--focus", "main", "--min-change", "20")["rows"]
    assert [(row["line"], row["status"]) for row in rows] == [(2, "removed"), (7, "changed")]


def test_stripped_twins_that_moved_and_one_that_grew(census, build):
    for padding, more, profile in [("", "", "old.data"), ('__asm__(".skip 64");', SPIN.format(5), "new.data")]:
        twins = "".join(f"void twin{i}(void) {{ {SPIN.format(9)} }}" for i in range(2))
        text = f"{padding} {twins} void grows(void) {{ {more} }} int main(void) {{ twin0(); twin1(); grows(); }}"
        record(census, build(text, "-s"), profile)
    assert [(row["change"], row["status"]) for row in census.json("diff", "old.data", "new.data")["rows"]] == [
        (12, "changed")]
