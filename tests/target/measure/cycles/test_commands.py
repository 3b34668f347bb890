"""The commands say why cycles changed, take another machine, and do not pass what instructions cannot see."""
import re
import subprocess

import pytest

SOURCE = """
#include <stdlib.h>
#include <unistd.h>
static unsigned table[1 << 23];
static char buffer[1 << 20];
__attribute__((noipa)) unsigned look_up(unsigned step) {
  unsigned at = 0;
  for (int i = 0; i < 1 << 23; i += 1024) table[i] = 0;
  for (int i = 0; i < 400000; i++)
    at = (at * step + 1 + table[at]) % (1 << 23);
  return at;
}
int main(int count, char **words) {
  look_up(atoi(words[1]));
  for (int i = atoi(words[2]); i > 0; i--) getppid();
  for (long i = 0, size = atoi(words[3]); i < 20; i++) {
    char *to = buffer;
    long left = size;
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(left) : : "memory");
  }
}"""
PARTS = ["execution_cycles", "memory_cycles", "branch_cycles", "kernel_cycles"]


@pytest.fixture
def record(census, build):
    program = build(SOURCE, "-O1", name="table")

    def record(name, *flags, step=1, calls=0, size=0):
        census.record(program, *(f"{number:07}" for number in (step, calls, size)),
                      flags=["--reproducible", "-o", name, *flags])

    return record


def test_each_command_says_why(census, record):
    record("old.data", "--cycles")
    record("census.data", "--cycles", step=1664525)
    report = census.json("report")
    assert report["totals"]["cycles"] == sum(report["totals"][part] for part in PARTS)
    assert [row["cycles"] for row in report["rows"]] == sorted((row["cycles"] for row in report["rows"]), reverse=True)
    state = r"The cycles are \d+% execution, \d+% memory, \d+% branches, \d+% kernel; "
    state += r"\d+% are from last-level misses at"
    for command in ["report"], ["report", "--markdown"], ["annotate", "look_up"]:
        assert re.search(state + r" table.c:10\n", census.run(*command).stdout), command

    change = r"\+\d+%% cycles, \w+ (tenths |all )?from %s at table.c:10; execution \S+, memory \+\d+%%, branches"
    check = ["check", "old.data", "census.data", "--limit", "cycles=5%"]
    assert re.search(change % "last-level misses", census.run("diff", "old.data", "census.data").stdout)
    assert re.search(change % "last-level misses", census.run(*check, status=1).stdout)
    totals = census.json("diff", "old.data", "census.data")["totals"]
    assert totals["change"] == sum(totals[f"{part}_change"] for part in ("execution", "memory", "branches", "kernel"))
    census.run("baseline", "old.data", "-o", "old.txt")
    assert "from memory" in census.json("check", "old.txt", *check[2:], status=1)["totals"]["explanation"]
    census.run("html", "--base", "old.data", "-o", "page.html")


def test_exports_hold_cycles_unless_told(census, record):
    record("census.data", "--cycles")
    totals = census.json("report")["totals"]
    for flags, metric in ([], "cycles"), (["--metric", "instructions"], "instructions"):
        lines = census.run("export", "--format", "folded", *flags).stdout.splitlines()
        assert sum(int(line.split()[-1]) for line in lines) == totals[metric]
    text = census.run("export", "--format", "callgrind").stdout
    assert re.search(f"^(summary|totals): {totals['cycles']} {totals['instructions']}$", text, re.M)


def test_weights_count_when_recording_or_afterwards(census, record):
    (census.folder / "my weights").write_bytes(b"\xef\xbb\xbf# slow\r\n\r\nBranch_Miss = 1000  # cycles\r\n"
                                               b"target_miss 1000\nreturn_miss 1000")
    record("usual.data", "--cycles")
    record("census.data", "--weights", "my weights")
    totals = census.json("report")["totals"]
    assert totals["branch_cycles"] == 1000 * totals["branch_misses"]
    assert census.json("report", "usual.data", "--weights", "my weights")["totals"] == totals
    check = ["check", "usual.data", "census.data", "--limit", "cycles=+0"]
    assert "--weight=branch_miss=1000" in census.run(*check, status=2).stderr
    census.run(*check, "--weights", "my weights")
    census.run("baseline", "usual.data", "--weights", "my weights", "-o", "old.txt")
    census.run("check", "old.txt", *check[2:])


def test_a_baseline_of_another_model_gets_no_verdict(census, record):
    record("census.data", "--cycles")
    text = census.run("baseline").stdout
    [line] = re.findall(r"^cycle-model \d+\n", text, re.M)
    check = ["check", "old.txt", "census.data", "--limit", "cycles=+0"]
    (census.folder / "old.txt").write_text(text)
    census.run(*check)
    assert line in census.run("baseline", "old.txt").stdout
    for other in "cycle-model 2\n", "":
        (census.folder / "old.txt").write_text(text.replace(line, other))
        assert "write the baseline again" in census.run(*check, status=2).stderr


def test_only_runs_of_one_model_are_merged(census, record):
    (census.folder / "weights").write_text("ll_miss 100")
    record("usual.data", "--cycles")
    others = ([], "call paths"), (["--cache", "L2=off"], "L2=off"), (["--weights", "weights"], "miss=100")
    for flags, cause in others:
        record("other.data", *flags)
        assert cause in census.run("merge", "-o", "all.data", "usual.data", "other.data", status=2).stderr
        assert not (census.folder / "all.data").exists()
    record("twin.data", "--weights", "weights")
    summary = census.run("merge", "-o", "all.data", "other.data", "twin.data").stderr
    assert re.search(r"merged cycles .* max_rank \d\n", summary)


def test_a_history_follows_cycles(census, record):
    git = ["git", "-C", census.folder, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    totals = []
    for step in 1, 1664525:
        subprocess.run([*git, "commit", "-qm", str(step), "--allow-empty"], check=True)
        record("census.data", "--cycles", step=step)
        census.run("store", "add", "--name", "table")
        totals.append(census.json("report")["totals"]["cycles"])
    newest = census.json("store", "log")["rows"][0]
    assert (newest["cycles"], newest["change"]) == (totals[1], totals[1] - totals[0])
    assert abs(census.json("store", "log", "--metric", "instructions")["rows"][0]["percent"]) < 1


def test_other_caches_are_not_comparable(census, record):
    record("old.data", "--cycles")
    record("same.data", "--cache", "l1d=32KiB,8,64")
    record("other.data", "--cache", "L1D=48K,12,64")
    census.run("check", "old.data", "same.data", "--limit", "cycles=+0")
    refusal = census.run("check", "old.data", "other.data", "--limit", "cycles=9%", status=2).stderr
    assert "--cache=L1D=49152,12,64" in refusal


@pytest.mark.parametrize("flags, cause", [
    (["--cache", "L1D=48K,8,64"], "power of two"), (["--cache", "L1D=32K,0,64"], "1 to 32 ways"),
    (["--cache", "L2=1M,8,48"], "32, 64, 128 or 256"), (["--cache", "LL=4096G,16,64"], "at most"),
    (["--cache", "L1I=32K"], "SIZE,WAYS,LINE"), (["--cache", "L1D=off"], "SIZE,WAYS,LINE"),
    (["--cache", "TLB=100,8"], "ENTRIES / WAYS"), (["--cache", "L4=1M,8,64"], "cannot be"),
    (["--weights", "absent"], "absent"), (["--weights", "misspelt"], "misspelt:2: there is no weight 'll_mis'"),
    (["--weights", "negative"], "from 0"), (["--cycles", "--probe"], "needs the translator"),
    (["--weights", "tiny"], "two decimals"), (["--weights", "huge"], "to 10000,"),
    (["--cache", "L1D=32K8,64"], "SIZE,WAYS,LINE"),
])
def test_an_impossible_machine_is_refused_before_the_program_runs(census, flags, cause):
    (census.folder / "misspelt").write_text("load 1\nll_mis 3\n")
    (census.folder / "negative").write_text("load -1\n")
    (census.folder / "tiny").write_text("load 0.004\n")
    (census.folder / "huge").write_text("load 1e7\n")
    assert cause in census.record("touch", "ran", flags=flags, status=125).stderr
    assert not (census.folder / "ran").exists()


@pytest.mark.parametrize("change, cause", [({"calls": 5000}, "system calls rose"), ({"size": 1 << 20}, "REP")])
def test_instructions_alone_give_no_verdict_on_hidden_work(census, record, change, cause):
    record("old.data", "--flat")
    record("new.data", "--flat", **change)
    census.run("baseline", "old.data", "-o", "old.txt")
    census.run("baseline", "old.data", "--metric", "instructions", "-o", "bare.txt")
    for old in "old.data", "old.txt":
        message = census.run("check", old, "new.data", "--limit", "instructions=2%", status=2).stderr
        assert cause in message and "--cycles" in message
    census.run("check", "old.data", "new.data", "--limit", "instructions=200%")
    census.run("check", "old.data", "new.data", "--limit", "instructions=2%", "--limit", "syscalls=1M")
    census.run("check", "new.data", "old.data", "--limit", "instructions=2%")
    census.run("check", "bare.txt", "new.data", "--limit", "instructions=2%")
