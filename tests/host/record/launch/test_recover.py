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


def abandon(census, launch, program, *flag_lists):
    """Kills a recording for each list of flags, after as many laps as its place in the list. Returns the raw files."""
    files = []
    for laps, flags in enumerate(flag_lists):
        process = launch(program, flags=flags)
        files += raw_files(census) - set(files)
        for _ in range(laps):
            run_a_lap(process)
        kill_census(process)
        end_program(process)
    return files


def test_abandoned_runs_are_kept_until_asked_for(census, launch, build):
    program = build(LAPS)
    files = abandon(census, launch, program, *(["-o", f"rank{rank}.data"] for rank in range(12)))
    os.utime(files[0], (0, time.time() - 400 * 24 * 3600))
    assert not census.record("true").stderr
    said = census.run("record", "true").stderr
    assert "12 more to recover" in said and "--discard" in said
    census.run("recover", "-o", "/dev/null")
    assert "waits to be recovered" in census.run("recover", "--force", "-o", files[1], files[1], status=2).stderr
    listed = census.run("recover", "--list").stdout.splitlines()
    assert {line.split()[0] for line in listed} == set(map(str, files)) and listed[0].endswith(str(program))
    assert raw_files(census) == set(files)
    census.run("recover", "--all", "-q")
    assert [laps_in(census, f"rank{rank}.data") for rank in range(12)] == list(range(1, 13)) and not raw_files(census)


def test_recovering_runs_with_one_output_loses_none(census, launch, build):
    abandon(census, launch, build(LAPS), [], [], [], [])
    census.run("recover", "--all")
    assert sorted(laps_in(census, path) for path in census.folder.glob("census.data*")) == [1, 2, 3, 4]


def test_discard_spares_what_still_runs(census, launch, build):
    program = build(LAPS)
    first, *others = abandon(census, launch, program, [], [], [])
    launch(program)
    kill_census(launch(program))
    running = raw_files(census) - {first, *others}
    census.run("recover", "--discard", first)
    assert raw_files(census) == running | set(others)
    assert "still runs" in census.run("recover", "--discard").stderr
    assert raw_files(census) == running and not (census.folder / "census.data").exists()
    assert "only one of" in census.run("recover", "--all", "-o", "all.data", status=2).stderr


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
