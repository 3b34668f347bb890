"""census check and baseline: every kind of limit, what is blamed, and all that must not pass."""
import re

import pytest

from gated import line_of


def check(census, *arguments, status=1):
    result = census.json("check", *arguments, status=status)
    assert result["totals"]["passed"] == (status == 0)
    return result["rows"]


def broken(census, *arguments):
    return [(row["name"], row["metric"], row.get("change", row["new"])) for row in check(census, *arguments)]


def error(census, *arguments):
    result = census.run(*arguments, status=2)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    return result.stderr


@pytest.fixture(params=["profile", "baseline"])
def old(request, census, gated):
    """The usual run with --heap, in each form."""
    gated("old.data", "--heap")
    if request.param == "profile":
        return "old.data"
    census.run("baseline", "old.data", "-o", "old.txt")
    return "old.txt"


def test_one_percent_fails_half_a_percent_and_is_named(census, gated, old):
    new = gated("new.data", "--heap", parse=106000)
    [row] = check(census, old, new, "--limit", "instructions=0.5%")
    assert (row["level"], row["change"], row["allowed"]) == ("run", 12000, row["old"] + row["old"] // 200)
    assert [(item["name"], item["change"]) for item in row["functions"]] == [("parse", 12000)]
    assert [(item["line"], item["change"]) for item in row["lines"]] == [(line_of("in parse"), 12000)]
    for form in [[], ["--markdown"]]:
        text = census.run("check", old, new, "--limit", "instructions=0.5%", *form, status=1).stdout
        assert "check failed" in text and "parse" in text and f"gated.c:{line_of('in parse')}" in text
    assert check(census, old, new, "--limit", "instructions=2%", status=0) == []
    assert "check passed" in census.run("check", old, "old.data", "--limit", "instructions=0%").stdout


def test_limits_are_exact(census, gated):
    old, new = gated("old.data"), gated("new.data", calls=107)
    total = census.json("report", "-i", new)["totals"]["instructions"]
    for limit, status in [("7%", 0), ("6.999999%", 1), ("+7", 0), ("+6", 1), ("107", 0), ("106", 1), ("-0%", 0)]:
        check(census, old, new, "--function-limit", f"tiny:calls={limit}", status=status)
    check(census, new, "--limit", f"instructions={total:,}", status=0)
    [row] = check(census, new, "--limit", f"instructions={total - 1}")
    assert "old" not in row and [item["name"] for item in row["functions"][:3]] == ["shared", "render", "parse"]
    assert broken(census, new, old, "--function-limit", "tiny:calls=-5%") == [("tiny", "calls", -7)]


@pytest.mark.parametrize("option, limit, expected, function, line", [
    ("--function-limit", "instructions=5%", ("shared", "instructions", 40000), "shared", "in shared"),
    ("--function-limit", "render:inclusive=1%", ("render", "inclusive", 40000), "shared", "in shared"),
    ("--region-limit", "drawing:instructions=1%", ("drawing", "instructions", 40000), "shared", "in shared"),
    ("--module-limit", "gated:rep-iterations=1%", ("gated", "rep_iterations", 100), "fill", "repetitions"),
    ("--function-limit", "call_often:inclusive_calls=+3", ("call_often", "inclusive_calls", 4), "tiny", "the calls"),
    ("--limit", "allocations=5%", ("total", "allocations", 1), "allocate", "allocations"),
    ("--function-limit", "main:inclusive_peak_bytes=10kB", ("main", "inclusive_peak_bytes", 1000), "allocate",
     "allocations"),
])
def test_levels_and_metrics(census, gated, old, option, limit, expected, function, line):
    new = gated("new.data", "--heap", below_render=120000, parse=101000, calls=104, fill=1100, blocks=11)
    [row] = check(census, old, new, option, limit, *(["--min-change", "500"] if limit == "instructions=5%" else []))
    assert (row["name"], row["metric"], row["change"]) == expected
    assert row["functions"][0]["name"] == function and "parse" not in [item["name"] for item in row["functions"]]
    assert row["lines"][0]["line"] == line_of(line)


def test_an_inclusive_limit_blames_only_what_is_beneath(census, gated):
    runs = gated("old.data"), gated("new.data", below_render=120000, parse=103000)
    [row] = check(census, *runs, "--function-limit", "parse:inclusive=1%")
    assert [(item["name"], item["change"]) for item in row["functions"]] == [("parse", 6000)]


def test_least_change_exceptions_and_filters(census, gated):
    runs = gated("old.data"), gated("new.data", parse=110000, render=230000)
    each = [*runs, "--function-limit", "instructions=5%"]
    assert [name for name, _, _ in broken(census, *each)] == ["render", "parse"]
    for more in [["--min-change", "20001"], ["--min-change", "instructions=3%"], ["--ignore", "parse"],
                 ["--function-limit", "parse:instructions=10%"], ["--region", "drawing"]]:
        assert broken(census, *each, *more) == [("render", "instructions", 60000)]
    assert len(broken(census, *each, "--min-change", "20000", "--min-change", "calls=1M")) == 2
    assert len(broken(census, *each, "--min-change", "instructions=20000", "--min-change", "1M")) == 2
    assert broken(census, *runs, "--limit", "instructions=0%", "--focus", "parse") == [("total", "instructions", 20000)]


LIMITS = """# The whole run
instructions = 50%, calls=+1,000
exit-status 0
min-change instructions=100

function *  instructions=5%
function "parse" instructions=20%  # noisy
module gated inclusive = 2 %
region drawing instructions=1M
ignore ^_dl_
"""


@pytest.mark.parametrize("resave", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"),
                                    lambda text: text.replace(" i", "\t i").replace("\n", " \n\n").rstrip(),
                                    lambda text: re.sub("(?m)^[a-z-]+|calls|inclusive", lambda m: m[0].upper(), text)])
def test_files_as_people_save_them(census, gated, tmp_path, resave):
    gated("old.data")
    new = gated("new.data", parse=110000, render=230000)
    (tmp_path / "my limits").write_text(resave(LIMITS))
    (tmp_path / "my base").write_text(resave(census.run("baseline", "old.data").stdout))
    assert broken(census, "my base", new, "--config", "my limits") == [
        ("gated", "inclusive", 80000), ("render", "instructions", 60000)]
    check(census, "my base", new, "--config", "my limits", "--module-limit", "gated:inclusive=9%", "--function-limit",
          "instructions=15%", status=0)


@pytest.mark.parametrize("line, cause", [
    ("instrutcions=2%", "did you mean 'instructions'?"), ("fuction parse calls=1", "did you mean 'function'?"),
    ("instructions 2%", "METRIC=LIMIT"), ("function parse", "no METRIC=LIMIT"), ("instructions=", "no value"),
    ("instructions=0,5%", "decimal point"), ("instructions=0.5", "needs its %"), ("instructions=lots", "not an amount"),
    ("instructions=1e30", "too large"), ('function "parse calls=1', "quote"), ("function a(b calls=1", "expression"),
    ("calls=7%", "already, by limits:2"), ("growth=fast", "n log n"), ("exit-status 300", "255"),
    ("run main calls=1", "no name"), ("<<<<<<< HEAD", "merge conflict"), ("module libc growth=n", "only the run"),
    ("function prase calls=1", "did you mean 'parse'?"), ("region nowhere calls=1", "matches no region"),
    ("module libnone calls=1", "matches no module"), ("function unused inclusive=1%", "no function that ran"),
    ("function unused instructions=-50%", "no function that ran"),
    ("allocations=5", "record with --heap"), ("growth=n", "no model"),
])
def test_a_mistake_gives_its_line_and_cause(census, gated, tmp_path, line, cause):
    (tmp_path / "limits").write_text(f"\ncalls=5%\n{line}\n")
    message = error(census, "check", gated("old.data"), "old.data", "--config", "limits")
    assert message.startswith("census: limits:3: ") and cause in message


def test_what_cannot_be_checked(census, gated, build):
    run = gated("run.data")
    assert "no limit" in error(census, "check", run, run)
    assert "needs an old run" in error(census, "check", run, "--limit", "instructions=2%")
    assert "--function-limit" in error(census, "check", run, "--limit", "main:calls=2")
    assert "matches no function" in error(census, "check", run, "--limit", "calls=1M", "--focus", "nothing")
    assert "such as render" in census.run("check", run, "--function-limit", "rende:calls=1").stderr
    check(census, run, "--function-limit", "unused:calls=0", status=0)
    census.record(build("int main(void) {}"), flags=["--reproducible"])
    assert "none of the new one" in error(census, "check", run, "census.data", "--function-limit", "render:calls=1%")


def test_a_limit_with_nothing_to_judge_never_passes(census, build):
    source = """#include <stdlib.h>
        void *volatile kept;
        inline __attribute__((always_inline)) void take(void) { kept = malloc(9); }
        extern void take(void);
        void (*volatile pointer)(void) = take;
        int main(int argc, char **argv) { take(); if (argc > 1) pointer(); }"""
    program = build(source, "-O1")
    census.record(program, flags=["--heap", "--allocator", "absent(size)", "-o", "inlined"])
    census.record(program, "also apart")
    assert "take was inlined" in error(census, "check", "inlined", "--function-limit", "take:calls=0")
    assert "take was inlined" in error(census, "check", "--function-limit", "take:calls=1")
    assert "has no regions" in error(census, "check", "--region-limit", "instructions=1T")
    assert "absent matches no function" in error(census, "check", "inlined", "--limit", "allocations=1M")
    census.run("baseline", "-o", "base")
    assert "name the new run" in error(census, "check", "base", "--limit", "instructions=1T")
    assert "without `record --repro" in census.run("check", "inlined", "inlined", "--limit", "calls=1", status=1).stderr

    census.record(build(source, "-static", "-s"), flags=["--heap"])
    assert "no malloc was found" in error(census, "check", "--limit", "allocations=0")
    assert "allocations" not in census.run("baseline").stdout
    check(census, "--limit", "instructions=1T", status=0)


def test_unlike_ranks_are_not_comparable(census, gated):
    good = gated("good.data", "--heap")
    for flags, cause in [([], "recorded with --heap"), (["--heap", "--cpu", "x86-64"], "different CPU levels")]:
        census.run("merge", "-o", "all.data", good, gated("other.data", *flags))
        for command in [["check", "all.data", "--limit", "bytes=1T"], ["baseline", "all.data"],
                        ["check", "all.data", "all.data", "--limit", "bytes=1%"]]:
            assert cause in error(census, *command)
    census.run("merge", "-o", "all.data", good, good)
    assert broken(census, good, "all.data", "--limit", "allocations=99%") == [("total", "allocations", 10)]
    assert "ranks changed from 2 to 1" in census.run("check", "all.data", good, "--limit", "bytes=1%").stderr


def test_probes_have_no_counts_to_compare(census, build, gated):
    census.record(build("int main(void) {}"), flags=["--probe", "--args", "-o", "probed"])
    for command in [["check", "probed", "--limit", "instructions=1T"], ["baseline", "probed"],
                    ["check", gated("counted"), "probed", "--limit", "instructions=2%"], ["diff", "probed", "counted"]]:
        assert re.search("did not measure instructions; record without --probe|not comparable", error(census, *command))
    assert broken(census, "probed", "--function-limit", "main:calls=0") == [("main", "calls", 1)]


def test_a_broken_run_never_passes(census, gated):
    good, loose = gated("good.data"), ["--limit", "instructions=1T"]
    for flags, settings, cause in [([], {"signal": 11}, "SIGSEGV"), ([], {"signal": "09"}, "signal 9|incomplete"),
                                   ([], {"status": 3}, "status 3"), (["--start-at", "icount:999999999"], {}, "empty")]:
        bad = gated("bad.data", *flags, **settings)
        assert re.search(cause, census.run("check", bad, *loose, status=1).stderr)
        assert check(census, good, bad, *loose) == []
        assert re.search(cause, error(census, "check", bad, good, *loose))
        assert re.search(cause, error(census, "baseline", bad))
        check(census, bad, *loose, "--exit-status", "any", status=0 if "status" in settings else 1)
    assert "empty" in census.run("check", good, *loose, "--region", "nowhere", status=1).stderr


def test_runs_that_are_not_comparable(census, gated, old):
    for flags in [[], ["--heap", "--cpu", "x86-64"], ["--heap", "--predicates"]]:
        assert "not comparable" in error(census, "check", old, gated("new.data", *flags), "--limit", "instructions=50%")
    check(census, old, gated("new.data", "--param", "n=5", "--heap"), "--limit", "instructions=0%", status=0)


def test_a_baseline_is_small_steady_and_whole(census, gated, tmp_path):
    text = census.run("baseline", gated("old.data", "--heap")).stdout
    (tmp_path / "old.txt").write_text(text)
    assert len(text) < 34000 and census.run("baseline", "old.txt").stdout == text
    for view in ["function", "line", "module", "region"]:
        assert census.json("diff", "old.txt", "old.data", "--by", view)["rows"] == []
    assert census.json("diff", "/dev/stdin", "old.data", "--metric", "inclusive_bytes", input=text)["rows"] == []
    assert "is a profile" in error(census, "baseline", "old.txt", "-o", "old.data")

    census.run("baseline", "old.data", "--detail", "run", "-o", "totals.txt")
    assert (tmp_path / "totals.txt").read_text().count("\n") < 12
    new = gated("new.data", "--heap", parse=106000)
    assert broken(census, "totals.txt", new, "--limit", "instructions=+1") == [("total", "instructions", 12000)]
    assert "lists no functions" in error(census, "check", "totals.txt", new, "--function-limit", "calls=1%")

    for spoilt, cause in [(text[:text.index("module")], "cut short"), ("", "empty"), ("hello\n", "not a census"),
                          (text.replace("baseline 2", "baseline 3"), "newer"), (text + "end\n", "after `end`"),
                          (text.replace("run instructions=", "run instructions=x"), "old.txt:6: ")]:
        (tmp_path / "old.txt").write_text(spoilt)
        assert cause in error(census, "check", "old.txt", new, "--limit", "instructions=2%")


def test_a_name_stays_text(census, build):
    name = '<b>|"x" #;\\\x1b'
    for laps, profile in [(1, "old.data"), (9, "new.data")]:
        program = build(f"void victim(void) {{}} int main(void) {{ for (int i = {laps}; i--;) victim(); }}", "-g0")
        census.native("objcopy", "--redefine-sym", "victim=" + name, program)
        census.record(program, flags=["--reproducible", "-o", profile])
    census.run("baseline", "old.data", "-o", "old.txt")
    arguments = ["old.txt", "new.data", "--function-limit", "calls=1%"]
    assert broken(census, *arguments) == [(name, "calls", 8)]
    page = census.run("check", *arguments, "--markdown", status=1).stdout
    assert "\x1b" not in page and "<b>" not in page and r"\<b\>\|" in page


def test_a_library_is_traced_to_the_line_that_called_it(census, build):
    for length, profile in [(100, "old.data"), (9000, "new.data")]:
        lines = ["#include <string.h>", "char text[10000], *volatile kept;",
                 "void other(void) { kept = strdup(text); }", "void copy(void) {", "kept = strdup(text);", "}",
                 f"int main(void) {{ memset(text, 1, 9999); other(); text[{length}] = 0; copy(); }}"]
        census.record(build("\n".join(lines), "-fno-builtin"), flags=["--reproducible", "--heap", "-o", profile])
    [row] = check(census, "old.data", "new.data", "--limit", "instructions=+100")
    assert row["functions"][0]["called_from"] == "copy (program.c:5)"
    [row] = check(census, "old.data", "new.data", "--function-limit", "bytes=1%")
    assert (row["name"], row["change"], [item["line"] for item in row["lines"]]) == ("copy", 8900, [5])
    [row] = check(census, "new.data", "--function-limit", "strdup:calls=1")
    assert row["new"] == 2 and sorted(item["line"] for item in row["lines"]) == [3, 5]
