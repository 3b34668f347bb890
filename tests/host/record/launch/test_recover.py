"""`recover`, `snapshot`, and what becomes of raw files."""
import os
import select
import time

import pytest

from harness import TIMEOUT_SECONDS

LAP_INSTRUCTIONS = 1 + 2 * 1000 + 1

# Runs one lap at the start, and one more for each line of input. It prints its pid after each.
LAPS = r"""
#include <stdio.h>
#include <unistd.h>
void lap(void);
__asm__(".type lap, @function\nlap: mov $1000, %ecx\n1: dec %ecx\njnz 1b\nret\n.size lap, . - lap");
int main(void) {
  do lap(), dprintf(1, "%d\n", getpid());
  while (getchar() != EOF);
  return 5;
}
"""


def run_a_lap(process):
    print(file=process.stdin, flush=True)
    process.stdout.readline()


def kill_census(process):
    process.kill()
    process.wait()


def end_program(process):
    descriptor = os.pidfd_open(process.program)
    process.stdin.close()
    assert select.select([descriptor], [], [], TIMEOUT_SECONDS)[0]
    os.close(descriptor)


def laps_in(census, profile):
    return census.counts("function", "-i", profile)["lap"] / LAP_INSTRUCTIONS


def raw_files(census):
    return set(census.tmpdir.glob("*.raw"))


def test_recover_finishes_the_run(census, launch, build):
    program = build(LAPS)
    process = launch(program, "an argument", flags=["-o", "wanted.data"])
    kill_census(process)
    run_a_lap(process)
    assert "still runs" in census.run("recover", "-o", "early.data").stderr
    run_a_lap(process)
    end_program(process)
    census.run("recover", cwd=census.tmpdir)
    assert (laps_in(census, "early.data"), laps_in(census, "wanted.data")) == (2, 3)
    report = census.json("report", "-i", "wanted.data")
    assert (report["command"], report["exit_status"]) == ([str(program), "an argument"], 5)
    assert not raw_files(census)


def test_recover_leaves_a_live_recording_alone(census, launch, build):
    launch(build(LAPS))
    [raw] = raw_files(census)
    assert raw.stat().st_mode & 0o777 == 0o600
    assert "nothing to recover" in census.run("recover", status=2).stderr
    assert "census snapshot" in census.run("recover", raw, status=2).stderr


def test_counts_are_kept_when_the_profile_cannot_be_written(census, launch, build):
    (census.folder / "out").mkdir()
    with open(census.folder / "errors", "w") as errors:
        process = launch(build(LAPS), flags=["-o", "out/profile"], stderr=errors)
    (census.folder / "out").rmdir()
    process.stdin.close()
    assert process.wait(TIMEOUT_SECONDS) == 125
    [raw] = raw_files(census)
    assert f"census recover -o FILE {raw}" in (census.folder / "errors").read_text()
    census.run("recover", "-o", "saved.data", raw)
    assert laps_in(census, "saved.data") == 1


@pytest.mark.parametrize("content", [None, b"", b"not a raw file, though long enough"])
def test_recover_refuses_other_files(census, content):
    if content is not None:
        (census.folder / "other").write_bytes(content)
    message = census.run("recover", "other", status=2).stderr
    assert "other" in message and message.count("\n") == 1
    assert (census.folder / "other").exists() == (content is not None)


def test_abandoned_raw_files_do_not_pile_up(census, launch, build):
    program = build(LAPS)
    processes, files = [], []
    for _ in range(13):
        processes.append(launch(program))
        files += raw_files(census) - set(files)
    for hours, (process, raw) in enumerate(zip(processes, files)):
        kill_census(process)
        if process is not processes[-1]:
            end_program(process)
        os.utime(raw, (0, time.time() - 3600 * hours))
    census.record("true")
    assert raw_files(census) == {*files[:10], files[-1]}  # the last one's program still runs

    os.utime(files[3], (0, time.time() - 8 * 24 * 3600))
    end_program(processes[-1])
    census.record("true")
    assert files[3] not in raw_files(census) and len(raw_files(census)) == 10


def test_snapshot(census, launch, build):
    process = launch(build(LAPS))
    census.run("snapshot", process.pid, "-o", "one.data", env={"TMPDIR": str(census.folder)})
    run_a_lap(process)
    census.run("snapshot", process.program, "-o", "two.data")
    run_a_lap(process)
    process.stdin.close()
    assert process.wait(TIMEOUT_SECONDS) == 5
    assert [laps_in(census, name) for name in ("one.data", "two.data", "census.data")] == [1, 2, 3]
    report = census.json("report", "-i", "one.data")
    assert not report["complete"] and "exit_status" not in report


def test_snapshot_needs_a_recording(census):
    assert "not part of a running" in census.run("snapshot", os.getpid(), status=2).stderr
    assert "no process" in census.run("snapshot", 2**30, status=2).stderr
    assert "not a process id" in census.run("snapshot", "server", status=2).stderr
