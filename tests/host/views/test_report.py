"""census report, on a run whose counts are known: see sample_run."""
import pytest
from raw_builder import NO_PID, SAMPLE_SOURCE, Log, Raw, sample_run

GENERATED = "[generated]+0x1000"


@pytest.fixture(autouse=True)
def sample(census, build):
    program = build(SAMPLE_SOURCE, name="sample", language="S")
    sample_run(program).save(census)
    program.unlink()  # a profile stands alone


@pytest.mark.parametrize("view", ["function", "module", "line", "block", "thread", "process"])
def test_every_view_adds_up_and_is_sorted(census, view):
    report = census.json("report", "--by", view)
    costs = [row["instructions"] for row in report["rows"]]
    assert sum(costs) == report["totals"]["instructions"] == 71
    assert costs == sorted(costs, reverse=True)
    assert (report["command"], report["exit_status"], report["complete"]) == (["sample", "-v"], 3, True)
    assert report["warnings"] == []


def test_rows(census):
    assert census.counts() == {"leaf": 32, "main": 32, GENERATED: 7}
    assert census.counts(column="rep_iterations") == {"leaf": 1024, "main": 0, GENERATED: 0}
    assert census.counts("module") == {"sample": 64, "[generated]": 7}
    assert census.counts("thread") == {"boss": 40, "worker": 20, "child": 4, "helper": 7}
    assert census.counts("syscall", column="calls") == {"read": 6, "execve": 1, "getpid": 1}
    by_line = {row.get("line"): row["instructions"] for row in census.rows("line")}
    assert by_line == {6: 16, 7: 16, 9: 16, 10: 16, None: 7}
    assert [(row["name"], row.get("parent"), row["ending"]) for row in census.rows("process")] == [
        ("sample", None, "exit"), ("helper", 2, "exit"), ("sample", 1, "exec")]
    leaf, _, generated = census.rows()
    assert (leaf["module"], leaf["file"], leaf["line"]) == ("sample", str(census.folder / "sample.S"), 6)
    assert "file" not in generated and "line" not in generated


def test_disassembly(census):
    [block] = census.rows("block", "--focus", "leaf", "--disassemble")
    assert (block["bytes"], block["executions"]) == (7, 16)
    assert [(line["address"] - block["address"], line["text"]) for line in block["disassembly"]] == [
        (0, "mov eax, 0x5eed5eed"), (5, "rep stosb")]
    assert census.json("report", "--disassemble")["rows"] == census.rows("block", "--disassemble")
    assert "--by block" in census.run("report", "--by", "line", "--disassemble", status=2).stderr


@pytest.mark.parametrize("view, options, expected", [
    ("function", ["--focus", "^l"], {"leaf": 32}),
    ("function", ["--focus", "leaf", "--focus", "main"], {"leaf": 32, "main": 32}),
    ("function", ["--focus", "sample.S", "--ignore", "main"], {"leaf": 32}),
    ("function", ["--ignore", "sample"], {GENERATED: 7}),
    ("function", ["--focus", GENERATED], {GENERATED: 7}),
    ("function", ["--thread", "work"], {"leaf": 10, "main": 10}),
    ("function", ["--thread", "2"], {"leaf": 10, "main": 10}),
    ("module", ["--process", NO_PID + 3], {"sample": 4, "[generated]": 7}),
    ("module", ["--main-only"], {"sample": 64}),
    ("module", ["--region", "0", "--process", "helper"], {"[generated]": 7}),
    ("thread", ["--focus", "leaf", "--process", "1"], {"boss": 20, "worker": 10}),
])
def test_filters(census, view, options, expected):
    assert census.counts(view, *options) == expected
    assert census.json("report", "--by", view, *options)["totals"]["instructions"] == 71


def test_filters_on_system_calls(census):
    assert census.counts("syscall", "--focus", "read", "--thread", "boss", column="calls") == {"read": 4}


@pytest.mark.parametrize("options, note", [
    (["--focus", "leef"], "did you mean 'leaf'?"),
    (["--focus", "spare"], "--focus 'spare' matches only code that never ran"),
    (["--thread", "99"], "--thread '99' matches no thread"),
    (["--region", "setup"], "--region 'setup' matches no region"),
    (["--process", "helper", "--main-only"], "no instructions are left after --process --main-only"),
    (["--by", "syscall", "--focus", "write"], "matches no system call"),
])
def test_no_silent_zero(census, options, note):
    report = census.json("report", *options)
    assert report["rows"] == [] and [note in text for text in report["warnings"]] == [True]


def test_missing_lines_are_explained(census):
    assert "no line data for [generated]" in census.run("report", "--by", "line", "--process", "helper").stderr


def test_an_empty_run_says_so(census):
    raw = Raw()
    Log(raw)
    raw.save(census)
    assert census.json("report")["warnings"] == ["this run counted no instructions"]


def test_an_invalid_pattern_is_refused(census):
    assert "--ignore" in census.run("report", "--ignore", "[[:nope:]]+\\", status=2).stderr
