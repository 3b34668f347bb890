"""What the tests of probes share."""
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness import TIMEOUT_SECONDS, wait_until

HERE = Path(__file__).parent
ALL = ["--min-instructions", "0"]

SIMPLE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define APART __attribute__((noipa))
APART long leaf(long n, const char *text, double x) { return n + (long)x + !text; }
APART long middle(long n) { long sum = 0; for (long i = 0; i < n; i++) sum += leaf(i, "four", 0.5); return sum; }
APART void rests(void) { usleep(30000); }
APART void unused(void) { puts("never"); }
int main(int argc, char **argv) {
  if (argc > 9) unused();
  printf("%ld\n", middle(10) + middle(20) + leaf(1, "", 2));
  rests();
  return argc > 1 ? atoi(argv[1]) : 0;
}
"""
SIMPLE_CALLS = {"main": 1, "middle": 2, "leaf": 31, "rests": 1}
OWN = ["-R", "^(main|middle|leaf|rests|unused)$"]


def calls(census, *arguments):
    return census.counts("function", *arguments, column="calls")


def paths(census, *arguments):
    found = {}
    for row in census.rows("path", *arguments):
        found[" ".join(row["path"])] = found.get(" ".join(row["path"]), 0) + row["calls"]
    return found


def run_probed(census, mode, program, *arguments, flags=(), **options):
    """Run a program with probes in one of the three modes, and return its result."""
    if mode == "launch":
        return census.record(program, *arguments, flags=["--probe", *flags], **options)
    if mode == "instrument":
        census.run("instrument", *flags, "-o", "rewritten", program)
        return census.native("./rewritten", *arguments, **options)
    gate = census.folder / "gate.so"  # it stops the program just before main
    if not gate.exists():
        census.native("gcc", "-shared", "-o", gate, HERE / "gate.c")
    env = census.env | {"LD_PRELOAD": str(gate)}
    with started(census, program, *arguments, env=env) as process:
        assert process.stdout.readline() == "waiting\n"
        recorder = attach(census, process, *flags)
        stdout, _ = process.communicate("\n", timeout=TIMEOUT_SECONDS)
        assert recorder.wait(TIMEOUT_SECONDS) == 0
    assert options.get("status", 0) in (None, process.returncode)
    return subprocess.CompletedProcess(program, process.returncode, stdout)


@contextmanager
def started(census, *command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": census.folder}
    with subprocess.Popen(command, **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def attach(census, process, *flags):
    """Start `record --pid`, and return it once the probes are in."""
    recorder = census.start("record", "--pid", process.pid, *flags, stderr=subprocess.PIPE)
    line = recorder.stderr.readline()
    assert "attached to process" in line, line
    return recorder


def mappings(pid):
    return [line.split(None, 5) for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]


def code_of(pid):
    """The bytes of every executable mapping."""
    code = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for extent, permissions, *rest in mappings(pid):
            start, end = (int(address, 16) for address in extent.split("-"))
            if "x" in permissions and "[vsyscall]" not in rest:
                code[extent, permissions] = os.pread(memory.fileno(), end - start, start)
    return code


def await_original_code(pid, original):
    def is_original():
        try:
            return code_of(pid) == original
        except OSError:  # a mapping went while it was read
            return False

    wait_until(is_original)
