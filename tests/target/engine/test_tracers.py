"""A debugger or tracer that runs under census sees the program itself, which then runs natively."""
import re

import pytest

from harness import CENSUS

PROGRAM = """
    #include <stdio.h>
    #include <unistd.h>
    volatile int is_released;
    int work(int n) { return n; }
    int main(int argc, char **argv) {
      puts("ready"), fflush(stdout);
      while (argc > 1 && !is_released) usleep(1000);
      return work(7) - 7;
    }"""
GDB = "gdb -nx -batch -iex 'set debuginfod enabled off' -iex 'set auto-load off' -iex 'set debug-file-directory none'"


@pytest.fixture
def program(census, build):
    if census.native("strace", "true", status=None).returncode != 0:
        pytest.skip("ptrace is not allowed")
    return build(PROGRAM, "-O0", name="traced")


def assert_warned(census):
    report = census.json("report")
    assert not report["complete"] and any("another tracer controls it" in text for text in report["warnings"])


def test_gdb_stops_at_its_breakpoint(census, program):
    said = census.record("sh", "-c", f"{GDB} -ex 'break work' -ex run -ex bt -ex continue ./traced").stdout
    assert re.search(r"#0 +work \(n=7\).*\n#1 .* main \(", said) and "exited normally" in said
    assert_warned(census)


def test_gdb_attaches(census, program):
    commands = "-ex 'set var is_released = 1' -ex 'break work' -ex continue -ex bt -ex continue"
    script = f"mkfifo up; ./traced wait > up & read word < up; {GDB} {commands} ./traced $! || kill $!; wait"
    result = census.record("sh", "-c", script)
    if "not permitted" in result.stderr:
        pytest.skip("may not attach to a sibling")
    assert re.search(r"#0 +work \(n=7\).*\n#1 .* main \(", result.stdout) and "exited normally" in result.stdout
    assert_warned(census)


def test_strace_lists_the_programs_own_calls(census, program):
    def calls(run):
        return re.findall(r"^(\w+)\(", run("strace", program).stderr, re.MULTILINE)

    assert calls(census.record) == calls(census.native)
    assert not census.json("report")["complete"]


def test_a_tracer_of_census_itself_changes_no_count(census, program):
    census.native("strace", "-f", "-o", "/dev/null", CENSUS, "record", "-q", "sh", "-c", "./traced; true")
    assert census.json("report")["complete"] and census.counts(column="calls")["work"] == 1
