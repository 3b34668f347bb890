"""census symbolize. A profile that was recorded with the debug data is the reference."""
import pytest

SOURCE = """\
#include <stdlib.h>
volatile int sink;
int unused(void) { return 3; }
static inline void touch(int n) { sink += n; }
__attribute__((noipa)) static void leaf(int n) {
  for (int i = 0; i < n; i++) touch(i);
  if (sink == -1) abort();
}
__attribute__((noipa)) void branch(int n) {
  leaf(n);
  sink++;
}
int main(void) {
  for (int i = 0; i < 5; i++) branch(i);
}
"""
VIEWS = [("report", "--by", "function"), ("report", "--by", "line"), ("report", "--by", "block"),
         ("coverage", "--by", "line"), ("coverage", "--by", "function")]


@pytest.fixture
def stripped(census, build, tmp_path):
    """Strips a program, and leaves its debug file in symbols/ and an unstripped copy in copies/."""

    def stripped(*flags):
        for folder in "symbols", "copies":
            (tmp_path / folder).mkdir()
        program = build(SOURCE, "-O2", *flags)
        census.native("cp", program, "copies")
        census.native("objcopy", "--only-keep-debug", program, "symbols/program.debug")
        census.native("strip", program)
        return program

    return stripped


def views(census):
    """Without shares of the run, whose total depends on the program's path."""
    return [[{key: value for key, value in row.items() if key not in ("share", "cumulative")}
             for row in census.json(*view, "--main-only")["rows"]] for view in VIEWS]


@pytest.mark.parametrize("folder, flags", [("symbols", ()), ("symbols", ("-fno-asynchronous-unwind-tables",)),
                                           ("copies", ("-Wl,--build-id=none",))])
def test_the_result_is_as_if_recorded_with_debug_data(census, stripped, tmp_path, folder, flags):
    program = stripped(*flags)
    census.record(tmp_path / "copies" / "program", flags=["--flat"])
    expected = views(census)
    census.record(program, flags=["--flat"])
    earlier, before = (tmp_path / "census.data.old").read_bytes(), (tmp_path / "census.data").read_bytes()
    others = census.json("report", "--ignore", "program"), census.rows("syscall"), census.rows("thread")
    assert "leaf" not in census.counts()
    assert "program now has names and lines" in census.run("symbolize", "--debug-dir", folder).stderr
    assert views(census) == expected
    assert (census.json("report", "--ignore", "program"), census.rows("syscall"), census.rows("thread")) == others
    assert "nothing to add" in census.run("symbolize", "--debug-dir", folder).stderr
    assert (tmp_path / "census.data.old").read_bytes() == earlier
    assert (tmp_path / "census.data.unsymbolized").read_bytes() == before


def costs(paths):
    return sorted((row["instructions"], row["inclusive"]) for row in paths if row["inclusive"])


def test_call_paths_are_kept(census, stripped):
    census.record(stripped())
    before = census.rows("path")
    census.run("symbolize", "--debug-dir", "symbols")
    after = census.json("report", "--by", "path")
    assert costs(after["rows"]) == costs(before) and not after["warnings"]
    assert sum(row["calls"] for row in after["rows"] if row["path"][-3:] == ["main", "branch", "leaf"]) == 5
    calls = census.counts("function", "--main-only", column="calls")
    assert (calls["main"], calls["branch"], calls["frame_dummy"]) == (1, 5, 1)


def test_times_and_kept_calls_follow_their_functions(census, build, tmp_path):
    program = build(SOURCE, "-O2")
    census.native("objcopy", "--only-keep-debug", program, "tmp/program.debug")
    census.native("strip", "--keep-symbol=branch", program)
    census.record(program, flags=["--time", "--trace", "-R", "branch"])

    def timed():
        return ([(row["name"], row["time_ns"]) for row in census.rows(by) if "time_ns" in row]
                for by in ("function", "call"))

    functions, calls = timed()
    census.run("symbolize", "--debug-dir", "tmp")
    assert list(timed()) == [functions, calls] and [name for name, _ in calls] == ["branch"] * 5


def test_paths_through_code_that_was_one_function_get_a_warning(census, stripped):
    census.record(stripped("-fno-asynchronous-unwind-tables"))
    census.run("symbolize", "--debug-dir", "symbols")
    assert "was one function when it was recorded" in census.json("report", "--by", "path")["warnings"][0]


def test_the_program_may_be_gone(census, stripped, tmp_path):
    program = stripped()
    census.record(program)
    program.unlink()
    before = (tmp_path / "census.data").read_bytes()
    assert "cannot symbolize program" in census.run("symbolize", "--debug-dir", "symbols", status=2).stderr
    census.run("symbolize", "--debug-dir", "copies", "-o", "named.data")
    assert "leaf" in census.counts("function", "-i", "named.data")
    assert (tmp_path / "census.data").read_bytes() == before


def test_another_build_is_refused(census, stripped, build, tmp_path):
    census.record(stripped())
    before = (tmp_path / "census.data").read_bytes()
    build(SOURCE, "-O1", name="other").rename(tmp_path / "tmp" / "program.debug")
    assert "no debug data for this build" in census.run("symbolize", "--debug-dir", "tmp", status=2).stderr
    assert "cannot use --debug-dir" in census.run("symbolize", "--debug-dir", "nowhere", status=2).stderr
    build(SOURCE, "-O1")
    assert "was rebuilt after this recording" in census.run("symbolize", "--debug-dir", "symbols", status=2).stderr
    assert (tmp_path / "census.data").read_bytes() == before
