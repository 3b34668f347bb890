"""The processes of a run adopt each other's translations, and that changes no behaviour and no count."""
import pytest

from engine.counted import assert_counts, both_thresholds, build_with_work, work_counts
from harness import wait_until

both_modes = pytest.mark.parametrize("flags", [["--flat"], []], ids=["flat", "paths"])
RUNS = 6  # the second leaves an image, so the third is the first to adopt one
ADOPTED = [False, False] + [True] * (RUNS - 2)

REPORTS = """
    static void report(long value) {
      char line[PAGE];
      int adopted = 0;
      for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        adopted |= strstr(line, ".raw.code/") != NULL;
      printf("%ld %d\\n", value, adopted);
    }"""
WORKER = REPORTS + "int main(int argc, char **argv) { report(work(atol(argv[1]))); }"
CLIENT = REPORTS + "long answer(void); int main(void) { report(answer()); }"
# Both versions have the same size and layout.
ANSWER = 'FUNCTION(answer, ".globl answer; mov ${0}, %ecx; xor %eax, %eax; 1: inc %eax; dec %ecx; jnz 1b; ret");'


def answer_count(*laps):
    return sum(3 + 3 * count for count in laps)


def record_script(census, lines, **options):
    """What each run of the program printed, and whether it had adopted an image."""
    output = census.record("sh", "-ec", "\n".join(lines), **options).stdout.split()
    return [int(value) for value in output[::2]], [flag == "1" for flag in output[1::2]]


@both_modes
@both_thresholds
def test_each_run_has_its_own_counts(census, build, flags, env):
    build_with_work(build, WORKER)
    laps = [20_000, 30_000, 2, 40_000, 1000, 20_000]
    values, adopted = record_script(census, [f"./program {count}" for count in laps], flags=flags, env=env)
    assert (values, adopted) == ([count // 2 for count in laps], ADOPTED)
    assert_counts(census, work_counts(*laps))
    numbers = sorted(row["process"] for row in census.rows("process") if row["name"] == "program")
    for number, count in zip(numbers, laps, strict=True):
        rows = {row["name"]: row for row in census.rows("function", "--process", str(number))}
        assert {name: rows[name]["instructions"] for name in ("work", "leaf")} == work_counts(count)
        if not flags:
            assert (rows["leaf"]["calls"], rows["work"]["inclusive"]) == (count // 2, sum(work_counts(count).values()))
    assert list(census.tmpdir.iterdir()) == []


@both_modes
def test_equal_runs_have_equal_totals(census, build, flags):
    build_with_work(build, "int main(void) { work(20000); return !new_code_runs(); }")
    record_script(census, ["./program"] * RUNS, flags=flags)
    totals = [row["instructions"] for row in census.rows("process", "--main-only") if row["name"] == "program"]
    assert len(totals) == RUNS and len(set(totals)) == 1


@both_modes
def test_runs_at_the_same_time(census, build, flags):
    build_with_work(build, WORKER)
    lane = "(for i in 1 2 3 4 5 6; do ./program 20000; done) &"
    values, adopted = record_script(census, [lane] * 4 + ["wait"], flags=flags)
    assert values == [10_000] * 24 and any(adopted)
    assert_counts(census, work_counts(*[20_000] * 24))


@both_modes
@pytest.mark.parametrize("change", ["mv new {}", "cp -p new {}"], ids=["replaced", "overwritten"])
@pytest.mark.parametrize("changed", ["libanswer.so", "program"])
def test_a_file_that_changes(census, build, tmp_path, flags, change, changed):
    for name, laps in (changed, 9000), ("new", 9500):
        text, options = (CLIENT, []) if changed == "program" else ("", ["-shared"])
        build_with_work(build, ANSWER.format(laps) + text, *options, name=name)
    if changed != "program":
        build_with_work(build, CLIENT, "-L", tmp_path, "-lanswer", "-Wl,-rpath,$ORIGIN")
    script = [f"touch -r {changed} new", *["./program"] * RUNS, change.format(changed), *["./program"] * RUNS]
    values, adopted = record_script(census, script, flags=flags)
    assert values == [9000] * RUNS + [9500] * RUNS
    assert adopted[:RUNS] == ADOPTED and adopted[-1]
    assert census.counts()["answer"] >= answer_count(*[9500] * RUNS)  # the old file may have gone before it was read


@both_modes
def test_text_that_one_run_modifies(census, build, flags):
    patcher = ANSWER.format(9000) + REPORTS + """
        long answer(void);
        int main(int argc, char **argv) {
          char *code = (char *)answer, *page = code - (uintptr_t)code % PAGE;
          int laps = argc > 1 ? atoi(argv[1]) : 0;
          if (laps) {
            mprotect(page, 2 * PAGE, RWX);
            memcpy(code + 1, &laps, sizeof laps);
            mprotect(page, 2 * PAGE, RX);
          }
          report(answer());
        }"""
    build_with_work(build, patcher)
    patches = ["", "10000", "", "", "11000", "12000", "", "11000"]
    values, adopted = record_script(census, [f"./program {laps}" for laps in patches], flags=flags)
    assert values == [int(laps or 9000) for laps in patches] and any(adopted)
    assert census.counts()["answer"] == answer_count(*values)


def test_recover_removes_the_images(census, build):
    build_with_work(build, WORKER)
    script = "./program 2; ./program 2; kill -KILL $PPID"
    census.record("sh", "-c", script, status=-9)
    assert [len(list(folder.iterdir())) for folder in census.tmpdir.glob("*.code")] == [1]
    wait_until(lambda: census.run("recover") and not list(census.tmpdir.glob("*.raw")))
    assert list(census.tmpdir.iterdir()) == []
    assert_counts(census, work_counts(2, 2))
