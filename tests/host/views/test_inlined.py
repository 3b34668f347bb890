"""Inlined functions in every view and gate. Their bodies are assembly, so each count comes from arithmetic."""
import shutil

import pytest

from harness import Census, run

HEADER = r"""
#define LAPS(n) __asm__ volatile("mov %0, %%ecx\n1: dec %%ecx\njnz 1b" ::"i"(n) : "rcx", "cc")
#define INLINE static inline __attribute__((always_inline))
INLINE void inner(void) {
  LAPS(100);  // in inner
}
"""
SOURCE = r"""#include "inner.h"
__attribute__((noinline)) void leaf(void) { LAPS(50); }
HOT void hot(void) {
  LAPS(N);  // in hot
  inner();  // calls inner
  __asm__ volatile("call leaf" ::: "rcx", "cc");
}
__attribute__((noinline)) void holder(int is_hot) {
  if (is_hot) hot();
  LAPS(7);
}
__attribute__((noinline)) void cool(void) { holder(0); LAPS(1); }
int main(void) {
  holder(1);
  holder(1);
  cool();
  return 0;
}
"""
INNER, LEAF = 2 * (2 * 100 + 1), 2 * (2 * 50 + 2)
HOT = 2 * (2 * 1000 + 1 + 1)  # its loop and its call
WHOLE = HOT + INNER + LEAF


def record(census, name, laps=1000, hot="INLINE", flags=()):
    run("gcc", "-g", "-O1", "-mno-red-zone", "-fcf-protection=none", f"-DN={laps}", f"-DHOT={hot}", "p.c", "-o", "p",
        cwd=census.folder)
    census.record("./p", flags=("--reproducible", "-o", name, *flags))


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    census = Census(tmp_path_factory.mktemp("inlined"))
    (census.folder / "inner.h").write_text(HEADER)
    (census.folder / "p.c").write_text(SOURCE)
    record(census, "slow.data", laps=2000)
    record(census, "called.data", hot="__attribute__((noinline))")
    record(census, "flat.data", flags=["--flat"])
    record(census, "counted.data", flags=["--per-path"])
    record(census, "census.data")
    census.run("baseline", "-o", "inlined.baseline")
    census.run("baseline", "called.data", "-o", "called.baseline")
    return census


def total(rows, key="instructions"):
    return sum(row.get(key, 0) for row in rows)


def tree(census, *options):
    return {" ".join(row["path"]): (row["instructions"], row["inclusive"])
            for row in census.json("tree", "--top", "0", *options)["rows"]}


@pytest.mark.parametrize("by", ["function", "line", "file", "block", "instruction", "module", "thread"])
def test_patterns_divide_the_code(runs, by):
    assert total(runs.rows(by, "--focus", "hot")) == HOT + INNER
    assert total(runs.rows(by, "--focus", "^hot$", "--ignore", "inner")) == HOT
    assert total(runs.rows(by, "--ignore", "hot")) == total(runs.rows(by)) - HOT - INNER
    assert total(runs.rows(by, "--focus", "inner", "--metric", "branches"), "branches") == 2 * 100


@pytest.mark.parametrize("by", ["function", "line"])
def test_patterns_divide_the_users_own_code(runs, by):
    assert total(runs.rows(by, "--own-code", "--focus", "hot")) == HOT + INNER
    assert total(runs.rows(by, "--own-code", "--ignore", "hot")) == total(runs.rows()) - HOT - INNER


def test_a_header_stands_for_its_functions(runs):
    assert total(runs.rows("function", "--focus", "inner.h", "-i", "flat.data")) == INNER


def test_a_row_for_each_source_function(runs):
    rows = {row["name"]: row for row in runs.rows("function", "--inlined", "--main-only")}
    assert (rows["hot"]["instructions"], rows["hot"]["inclusive"], rows["hot"]["inlined"]) == (HOT, WHOLE, True)
    assert (rows["inner"]["instructions"], rows["inner"]["inclusive"]) == (INNER, INNER)
    assert "calls" not in rows["hot"] and "hot" not in runs.counts()
    assert rows["holder"]["instructions"] == runs.counts()["holder"] - HOT - INNER
    for metric in "instructions", "branches", "memory_writes":
        named = ("--metric", metric)
        assert total(runs.rows("function", "--inlined", *named), metric) == total(runs.rows("function", *named), metric)


@pytest.mark.parametrize("profile", ["census.data", "counted.data"])
def test_frames_have_their_own_cost(runs, profile):
    assert tree(runs, "-i", profile, "--root", "hot") == {
        "hot": (HOT, WHOLE), "hot inner": (INNER, INNER), "hot leaf": (LEAF, LEAF)}
    assert total(runs.rows("path", "-i", profile, "--focus", "hot")) == WHOLE
    for options in [], ["--own-code"]:
        frames = tree(runs, "-i", profile, *options)
        assert sum(own for own, _ in frames.values()) == total(runs.rows("function", "-i", profile))
        for path, (own, inclusive) in frames.items():
            below = [costs[1] for other, costs in frames.items() if other.rpartition(" ")[0] == path]
            assert "main" not in path.split() or inclusive == own + sum(below)
    assert tree(runs, "-i", profile, "--bottom-up", "--depth", "1")["hot"] == (HOT, WHOLE)


def test_a_share_is_called_one(runs):
    shared = runs.json("tree", "--root", "main")
    assert "estimates" in shared["notes"][0] and not shared["warnings"]
    text = runs.run("tree", "--root", "main")
    assert "estimates" in text.stdout.splitlines()[-1] and not text.stderr
    assert "note: inlined" in runs.run("export", "--format", "folded", "--root", "main").stderr
    assert "notes" in runs.json("tree", "--bottom-up", "--focus", "holder")
    counted = runs.json("tree", "-i", "counted.data", "--root", "main", "--top", "0")
    assert not counted["warnings"] and "notes" not in counted
    assert [(row["path"], row["instructions"]) for row in counted["rows"] if row["name"] == "hot"] == [
        (["main", "holder", "hot"], HOT)]


def test_counted_figures_have_no_note(runs):
    for words in ["--root", "main", "--depth", "1"], ["--bottom-up", "--depth", "1"], ["--root", "leaf"]:
        shown = runs.json("tree", *words)
        assert shown["rows"] and not shown["warnings"] and "notes" not in shown, words
    assert not runs.run("export", "--format", "folded", "--root", "leaf").stderr


def test_callers_and_callees(runs):
    def calls(*words):
        return {row["name"]: (row["kind"], row["instructions"], row["inclusive"]) for row in runs.json(*words)["rows"]}

    assert calls("callers", "hot") == {"holder": ("inlined", HOT, WHOLE)}
    assert calls("callees", "holder") == {"hot": ("inlined", HOT, WHOLE)}
    assert calls("callees", "hot") == {"inner": ("inlined", INNER, INNER), "leaf": ("call", LEAF, LEAF)}


def test_stacks(runs):
    assert sorted(runs.run("export", "--format", "folded", "--root", "hot").stdout.splitlines()) == [
        f"hot {HOT}", f"hot;inner {INNER}", f"hot;leaf {LEAF}"]
    stacks = [line.rpartition(" ") for line in runs.run("export", "--format", "folded").stdout.splitlines()]
    assert sum(int(cost) for stack, _, cost in stacks if stack.endswith(";holder;hot")) == HOT
    assert sum(int(cost) for _, _, cost in stacks) == total(runs.rows())


def test_the_store_keeps_what_a_limit_needs(runs):
    for words in ["init", "-q"], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "a", "--allow-empty"]:
        run("git", *words, cwd=runs.folder)
    runs.run("store", "add", "census.data")
    runs.run("check", "@HEAD", "called.data", "--function-limit", "hot:inclusive=1%")
    runs.run("check", "@HEAD", "slow.data", "--function-limit", "hot:inclusive=1%", status=1)


def test_annotate_shows_the_copies(runs):
    heading, *rows = runs.json("annotate", "hot")["rows"]
    assert (heading["function"], heading["inlined_into"], heading["instructions"]) == ("hot", "holder", HOT + INNER)
    assert total([row for row in rows if row["kind"] == "instruction"], "executions") == HOT + INNER


@pytest.mark.parametrize("words", [["p.c"], ["holder", "--source-only"], ["hot", "--source-only"]])
@pytest.mark.parametrize("metric, of_inner", [("instructions", INNER), ("branches", 2 * 100)])
def test_a_line_has_one_cost(runs, words, metric, of_inner):
    reported = runs.rows("line", "--focus", "p.c", "--metric", metric)
    lines = [row for row in runs.json("annotate", *words, "--metric", metric)["rows"] if row["kind"] == "source"]
    for line in lines:
        same = [row for row in reported if (row["file"], row["line"]) == (line["file"], line["line"])]
        assert line.get(metric, 0) == total(same, metric)
    assert [line["inlined_" + metric] for line in lines if "calls inner" in line["source"]] == [of_inner]


def test_diff(runs):
    def changes(*options):
        return {row["name"]: row["change"] for row in runs.json("diff", "census.data", "slow.data", *options)["rows"]}

    assert changes("--main-only") == {"holder": 4000}
    assert changes("--main-only", "--inlined") == changes("--focus", "hot") == {"hot": 4000}
    assert changes("--main-only", "--ignore", "hot") == {}


@pytest.mark.parametrize("old", ["census.data", "inlined.baseline", "called.data", "called.baseline"])
@pytest.mark.parametrize("metric", ["instructions", "inclusive", "branches"])
def test_a_limit_sees_the_copies(runs, old, metric):
    limit = ("--function-limit", f"hot:{metric}=1%")
    runs.run("check", old, "census.data", *limit)
    runs.run("check", old, "called.data", *limit)
    row, = runs.json("check", old, "slow.data", *limit, status=1)["rows"]
    expected = {"instructions": HOT + INNER + 4000, "inclusive": WHOLE + 4000, "branches": 2 * (2000 + 100 + 1)}
    assert row["new"] == expected[metric]
    assert any(line["name"] == "p.c:4" for line in row["lines"]) or "called" in old


def test_what_a_limit_cannot_see_has_no_verdict(runs):
    assert "no calls" in runs.run("check", "census.data", "--function-limit", "hot:calls=5", status=2).stderr
    text = (runs.folder / "called.baseline").read_text().replace("census-baseline 2", "census-baseline 1")
    (runs.folder / "first.baseline").write_text(text)
    check = ("check", "first.baseline", "census.data", "--function-limit")
    assert "write it again" in runs.run(*check, "hot:instructions=1%", status=2).stderr
    runs.run(*check, "leaf:instructions=0%")


def test_ignoring_inlined_code_against_a_baseline_warns_once(runs):
    result = runs.run("diff", "inlined.baseline", "slow.data", "--ignore", "hot")
    assert (result.stdout + result.stderr).count("matches inlined code") == 1


def test_estimates_are_noted_across_ranks(census, build):
    program = build(HEADER + r"""
        void second(int);
        INLINE void step(int again) { LAPS(100); if (again) second(1); LAPS(1); }
        __attribute__((noipa)) void second(int steps) { if (steps) step(0); LAPS(70); }
        __attribute__((noipa)) void first(void) { step(1); }
        int main(void) { first(); second(0); second(1); second(0); }""", "-O2", "-g")
    for name in "one.data", "two.data":
        census.record(program, flags=["-o", name])
    census.run("merge", "-o", "ranks.data", "one.data", "two.data")
    for name in "one.data", "ranks.data":
        assert "estimates" in census.json("report", name, "--inlined", "--top", "0")["notes"][0]


def test_mix_and_loops(runs):
    assert total(runs.json("mix", "--focus", "hot")["rows"], "count") == HOT + INNER
    assert [row["inlined"] for row in runs.rows("loop", "--focus", "inner")] == ["inner"]


def test_a_copy_inside_a_call_from_another_counts_once(census, build):
    census.record(build(HEADER + """
        INLINE void wrap(void (*call)(void)) { LAPS(10); __asm__ volatile("call *%0" ::"b"(call) : "rcx", "cc"); }
        __attribute__((noinline)) void end(void) {}
        __attribute__((noinline)) void nested(void) { wrap(end); }
        int main(void) { wrap(nested); return 0; }""", "-O1", "-mno-red-zone"))
    rows = {row["name"]: row for row in census.rows("function", "--inlined", "--main-only")}
    assert rows["wrap"]["inclusive"] == rows["main"]["inclusive"] - rows["main"]["instructions"]
    assert sum(row["inclusive"] for row in census.json("callers", "wrap")["rows"]) == rows["wrap"]["inclusive"]
    inner, = census.json("callees", "nested")["rows"]
    assert (inner["name"], inner["inclusive"]) == ("wrap", rows["nested"]["inclusive"] - rows["nested"]["instructions"])


def test_a_call_inside_a_copy_of_its_function_counts_once(census, build):
    census.record(build(HEADER + """
        INLINE void wrap(void (*call)(void)) { LAPS(10); if (call) ((void (*)(void *))call)(0); LAPS(1); }
        void (*volatile pointer)(void (*)(void)) = wrap;
        int main(void) { wrap((void (*)(void))pointer); return 0; }""", "-O1"))
    rows = {row["name"]: row for row in census.rows("function", "--inlined", "--main-only")}
    assert rows["wrap"]["inclusive"] == rows["main"]["inclusive"] - rows["main"]["instructions"] >= 2 * (21 + 3)
    assert sum(row["inclusive"] for row in census.json("callers", "wrap")["rows"]) == rows["wrap"]["inclusive"]


def test_amounts_of_tools_and_of_the_heap(census, build):
    program = build("""
        #include <stdlib.h>
        void *volatile kept;
        volatile long word;
        static inline __attribute__((always_inline)) void fill(void) { for (int i = 0; i < 30; i++) word = i; }
        static inline __attribute__((always_inline)) void take(void) { kept = malloc(24); kept = malloc(24); }
        int main(void) { fill(); take(); kept = malloc(5); return 0; }""", "-O1")
    census.record(program, flags=["--heap", "--data", "--tool", "dead-stores"])
    rows = {row["name"]: row for row in census.rows("function", "--inlined", "--metric", "dead_bytes,bytes")}
    assert rows["take"]["inclusive_bytes"] == 48 and rows["fill"]["dead_bytes"] >= 29 * 8
    root = census.json("tree", "--root", "fill", "--metric", "dead_bytes")
    assert root["rows"][0]["value"] == rows["fill"]["dead_bytes"] and not root["warnings"]
    assert total(census.json("heap", "--focus", "take")["rows"], "bytes") == 48
    for limit, status in ("allocations=2", 0), ("allocations=1", 1), ("inclusive_bytes=47", 1):
        census.run("check", "--function-limit", "take:" + limit, status=status)
    census.run("check", "--function-limit", "malloc:calls=3")  # although the loader has an inlined one


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_static_method_is_one_function_whether_inlined_or_not(census, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    (census.folder / "p.cc").write_text(HEADER + """
        namespace shop { namespace { struct Till { __attribute__((HOW)) static void ring(int) { LAPS(N); } }; } }
        int main(int count, char **) { shop::Till::ring(count); return 0; }""")
    for name, laps in ("called", 1000), ("same", 1000), ("slow", 2000):
        how = "noinline" if name == "called" else "always_inline"
        run(compiler, "-g", "-O2", f"-DHOW={how}", f"-DN={laps}", "p.cc", "-o", "p", cwd=census.folder)
        census.record("./p", flags=("-o", name))
    name = "shop::(anonymous namespace)::Till::ring"
    assert census.counts("function", "--inlined", "-i", "slow")[name] == 4001
    census.run("check", "called", "same", "--function-limit", name + ":instructions=1%")
    census.run("check", "called", "slow", "--function-limit", name + ":instructions=1%", status=1)
