"""The selection options of `record`, and the plans that it serves to the run."""
import signal
import subprocess

import pytest

LIBRARY = "int plugged(int n) { return n + 1; }"
PROGRAM = """
#include <dlfcn.h>
#include <stdio.h>
volatile int sink;
void looping(void) { for (int i = 0; i < 9; i++) sink++; }
void tiny(void) { sink++; }
int main(int count, char **words) {
    looping();
    tiny();
    puts("ran");
    fflush(stdout);
    getchar();
    for (int i = 1; i < count; i++) {
        void *library = dlopen(words[i], RTLD_NOW);
        printf("%d\\n", ((int (*)(int))dlsym(library, "plugged"))(i));
        dlclose(library);
    }
}
"""


@pytest.fixture
def program(build):
    return build(PROGRAM)


def timed(census):
    return census.counts("time", column="calls")


def test_default_and_chosen_functions(census, program, tmp_path):
    summary = census.run("record", "--time", program).stderr
    assert timed(census) == {"main": 1, "looping": 1} and "self_time_ns" in summary

    (tmp_path / "list").write_bytes(b"\xef\xbb\xbftiny\r\n\r\nputs\r\n")
    census.record(program, flags=["--time", "--functions-from", "list", "--log-file", "log"])
    assert set(timed(census).values()) == {1} and len(timed(census)) == 2 and "tiny" in timed(census)
    log = (tmp_path / "log").read_text()
    assert "program: selected tiny" in log and "libc.so.6: excluded" in log

    summary = census.run("record", "--time", program, env={"CENSUS_FUNCTION_EXCLUDE": "main"}).stderr
    assert timed(census) == {"looping": 1} and "CENSUS_FUNCTION_EXCLUDE" in summary


def test_later_libraries_and_programs(census, program, build):
    library = build(LIBRARY, "-shared", "-fPIC", name="plugin.so")
    census.record("sh", "-c", f"{program} {library} {library}; {program}", flags=["--args", "-R", "^(plugged|tiny)$"])
    calls = [(row["name"], row["args"]) for row in census.rows("call")]
    assert calls == [("tiny", {}), ("plugged", {"n": 1}), ("plugged", {"n": 2}), ("tiny", {})]


@pytest.mark.parametrize("option", [["--caller-include", "getpid"], ["--dynamic-callsites"]])
def test_rules_about_calls_reach_own_libraries(census, program, build, option):
    source = """
        #include <unistd.h>
        static int idle(void) { return 1; }
        int plugged(int n) { int (*volatile callee)(void) = idle; return callee() + (getpid() > 0); }"""
    census.record(program, build(source, "-shared", "-fPIC", name="plugin.so"), flags=["--time", *option])
    assert timed(census)["plugged"] == 1 and "idle" not in timed(census)
    assert "libc.so.6" not in [row["module"] for row in census.rows() if "time_ns" in row]


def test_a_large_plan(census, build):
    functions = "".join(f"void f{i}(void) {{}}" for i in range(500))
    census.record(build(functions + "int main(void) { f0(); f499(); }"), flags=["--time-blocks", "-R", "^f[0-9]"])
    assert timed(census) == {"f0": 1, "f499": 1}


def test_a_killed_census_does_not_hang_the_program(census, program, build):
    library = build(LIBRARY, "-shared", "-fPIC", name="plugin.so")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with census.start("record", "--time", "-I", "plugged", "--", program, library, **pipes) as record:
        assert record.stdout.readline() == "ran\n"
        record.send_signal(signal.SIGKILL)
        record.wait()
        record.stdin.close()
        assert record.stdout.read() == "2\n"
    census.run("recover", "-q")
    report = census.json("report", "--by", "time")
    assert {row["name"] for row in report["rows"]} == {"main", "looping"} and not report["complete"]
    assert any("plugin.so" in warning and "did not answer" in warning for warning in report["warnings"])


def test_simulate_runs_nothing(census, program, tmp_path):
    listed = census.run("record", "--simulate", "-I", "tiny", program).stdout
    assert all(name in listed for name in ("main", "looping", "tiny")) and "ran" not in listed.split()
    assert not (tmp_path / "census.data").exists()


@pytest.mark.parametrize("flags, cause", [
    (["--time", "-I", "a("], "a("),
    (["--time", "--functions-from", "absent"], "absent"),
    (["--time", "--max-calls", "5"], "--trace"),
])
def test_refused_before_the_program_runs(census, program, flags, cause):
    result = census.record(program, flags=flags, status=125)
    assert cause in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


@pytest.mark.parametrize("flags", [["-R", "tiny"], ["--flat", "--time", "-R", "tiny"]])
def test_options_that_imply_times(census, program, flags):
    census.record(program, flags=flags)
    assert timed(census) == {"tiny": 1}


def test_path_views_show_times(census, program):
    census.record(program, flags=["--time"])
    time_ns = census.counts("time", column="time_ns")["looping"]
    for view in (["tree"], ["tree", "--bottom-up", "--depth", "1"], ["callees", "main"]):
        rows = {row["name"]: row for row in census.json(*view, "--sort", "time_ns")["rows"]}
        assert rows["looping"]["time_ns"] == time_ns and "time_ns" not in rows["tiny"]
    assert [row["time_ns"] for row in census.json("callers", "looping")["rows"]] == [time_ns]


def test_a_pattern_that_matches_nothing(census, program):
    assert "loopimg" in census.record(program, flags=["--time", "-I", "loopimg"]).stderr
    summary = census.run("record", "--time", "-I", "loopimg", program).stderr
    assert any("loopimg" in line and "looping" in line for line in summary.splitlines())
    for quiet in [], ["-q"]:
        said = census.run("record", *quiet, "--time", "--werror", "-I", "loopimg", program, status=125).stderr
        assert said.count("loopimg") == 1 and "--werror" in said.splitlines()[-1]
    assert timed(census) == {"main": 1, "looping": 1}


def test_views_name_the_option_that_they_need(census, program):
    census.record(program)
    assert all("time_ns" not in row for row in census.rows())
    assert "--time" in census.run("report", "--by", "time").stderr
    assert "--trace" in census.run("report", "--by", "call").stderr


def test_labels_name_the_timed_functions(census, program):
    label = "void looping() [program.c:5]"
    census.record(program, flags=["--trace", "--label", "return,args", "--label", "file,line"])
    for view in "function", "time", "call":
        rows = {row["name"]: row for row in census.rows(view)}
        assert rows["looping"]["label"] == label and "label" not in rows.get("tiny", {})
        assert label in census.run("report", "--by", view, "--top", "0").stdout
    census.record(program, flags=["--time"])
    assert all("label" not in row for row in census.rows("time"))
