"""Processes adopt the translations of earlier ones, of any run, and that changes no behaviour and no count."""
import os
import random
import signal
import subprocess
import sys

import pytest

from engine.counted import assert_counts, both_thresholds, build_with_work, work_counts
from harness import CENSUS, wait_until
from measure.access.plugins import build_plugin

both_modes = pytest.mark.parametrize("flags", [["--flat"], []], ids=["flat", "paths"])
RUNS = 6
ADOPTED = [False] + [True] * (RUNS - 1)

REPORTS = """
    static void report(long value) {
      char line[PAGE];
      int adopted = 0;
      for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        adopted |= strstr(line, ".raw.code/") || strstr(line, "/census/code/");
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


def test_recover_removes_the_images_of_a_run_without_a_cache(census, build):
    build_with_work(build, WORKER)
    script = "./program 2; ./program 2; kill -KILL $PPID"
    census.record("sh", "-c", script, status=-9, env={"XDG_CACHE_HOME": "/dev/null"})
    assert [len(list(folder.iterdir())) for folder in census.tmpdir.glob("*.code")] == [1]
    wait_until(lambda: census.run("recover") and not list(census.tmpdir.glob("*.raw")))
    assert list(census.tmpdir.iterdir()) == []
    assert_counts(census, work_counts(2, 2))


def images(census):
    return sorted((census.folder / "cache/census/code").iterdir())


def record_worker(census, laps, **options):
    """Checks the counts, and returns whether an image was adopted."""
    value, adopted = census.record("./program", laps, **options).stdout.split()
    assert int(value) == laps // 2
    assert_counts(census, work_counts(laps))
    assert census.json("report")["warnings"] == []
    return adopted == "1"


@both_modes
def test_translations_outlive_a_run(census, build, flags):
    build_with_work(build, WORKER)
    assert [record_worker(census, laps, flags=flags) for laps in (2, 30_000, 20_000)] == [False, True, True]
    assert all(image.stat().st_mode & 0o077 == 0 for image in images(census))


def damage(image, chance, trial):
    data = bytearray(image.read_bytes())
    at = chance.randrange(8, 100) if trial % 4 == 0 else chance.randrange(4096, len(data))
    if trial % 4 == 1:
        del data[at:]
    else:
        data[at] ^= 1 << chance.randrange(8)
    image.write_bytes(data)


CHURNER = REPORTS + """
    long table[512];
    __attribute__((noinline)) void churn(long laps) {
      for (long i = 0; i < laps; i++) {
        volatile long *block = malloc(64);
        block[1] = i;
        block[1] = table[i % 512] += block[1];
        *(volatile long *)table = 0;
        free((void *)block);
      }
    }
    int main(int argc, char **argv) {
      long laps = atol(argv[1]);
      churn(laps);
      if (!fork()) _exit(!work(laps));
      wait(0);
      report(work(laps));
    }"""
# The options, and a report of what they measure.
MODES = {
    "--predicates": "--by instruction",
    "--cycles": "--metric instructions,branch_misses",
    "--heap": "--metric allocations,bytes",
    "--time": "--by time",
    "--time-loops": "--by time",
    "--data": "--by object",
    "--per-path": "--by block --per-path",
    "--tool dead-stores": "--by finding",
    "--tool silent-stores": "--by finding",
    "--only-in churn": "--by path",
    "--start-at function:work": "--by path",
}


def figures(census, view):
    """The rows of the program's own code, without their times."""
    rows = census.json("report", "--focus", "^(churn|work|leaf)$", *view.split())["rows"]
    return sorted(str({key: value for key, value in row.items() if "_ns" not in key and not isinstance(value, float)})
                  for row in rows)


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_counts_the_same_cold_warm_and_damaged(census, build, mode):
    def record(laps):
        return census.record("./program", laps, flags=mode.split(), env={"LD_BIND_NOW": "1"}).stdout.split()[1] == "1"

    build_with_work(build, CHURNER)
    assert not record(20_000)
    cold = figures(census, MODES[mode])
    assert cold and record(2) and record(20_000) and figures(census, MODES[mode]) == cold
    assert "damaged" not in str(census.json("report")["warnings"])
    chance = random.Random(mode)
    damage(*images(census), chance, chance.randrange(4))
    record(20_000)
    assert figures(census, MODES[mode]) == cold


def test_an_image_follows_the_choice_of_functions(census, build):
    build_with_work(build, WORKER)
    for name, calls in ("work", 1), ("leaf", 10_000), ("work", 1):
        record_worker(census, 20_000, flags=["--time", "-R", f"^{name}$"])
        assert census.counts("time", column="calls") == {name: calls}
    for name, expected in ("work", work_counts(20_000)), ("leaf", {"work": 0, "leaf": 20_000}):
        census.record("./program", 20_000, flags=["--only-in", name])
        assert_counts(census, expected)


@pytest.mark.parametrize("promise", ["", "census_choice_is_pure();"], ids=["unknown", "pure"])
def test_a_plugin_is_asked_again_unless_its_choice_is_pure(census, build, tmp_path, promise):
    build_with_work(build, WORKER)
    plugin = build_plugin(tmp_path, """
        static void start(void) { census_warn("%%s", strdup("plugin-secret")); %s }
        static uint32_t choose(const CensusInstruction *instruction) { return 0; }
        const CensusTool census_tool = {CENSUS_TOOL("chooser"), .start = start, .choose = choose};""" % promise)
    outputs = [census.record("./program", 2, flags=["--tool", plugin]).stdout for _ in range(2)]
    assert outputs == ["1 0\n", "1 1\n" if promise else "1 0\n"]
    assert not any(b"-secret" in image.read_bytes() for image in images(census))


def test_a_reproducible_run_adopts_an_image(census, build):
    """Such a program sees nothing of census in its maps. But one that adopts all its code leaves the image as it is."""
    build_with_work(build, WORKER)
    record_worker(census, 20_000, flags=["--reproducible"])
    image, = images(census)
    first = image.read_bytes()
    record_worker(census, 20_000, flags=["--reproducible"])
    assert image.read_bytes() == first


def test_a_reproducible_total_is_the_same_cold_and_warm(census):
    def figures():
        census.record("sh", "-c", "ls /usr; date; echo $$ | cat > /dev/null", flags=["--reproducible"])
        return [row["instructions"] for row in census.rows("process") if row["name"] in ("ls", "date")]

    cold = figures()
    assert len(cold) == 2 and figures() == cold
    images(census)[0].parent.chmod(0o777)  # so that it is not used; another variable would change the program's work
    assert figures() == cold


def test_a_damaged_image_is_replaced(census, build):
    build_with_work(build, WORKER)
    record_worker(census, 20_000)
    chance = random.Random(1)
    for trial in range(12):
        image, = images(census)
        damage(image, chance, trial)
        assert not record_worker(census, 20_000)
    assert record_worker(census, 20_000)


LARGE = REPORTS + """
    void many(void);
    FUNCTION(many, ".rept 60000; test %eax, %eax; jz .+2; .endr; ret");
    int main(int argc, char **argv) { many(); report(work(atol(argv[1]))); }"""


def test_a_large_image_is_checked_again_after_any_change(census, build):
    """It is not read whole while its note vouches for it."""
    build_with_work(build, LARGE)
    record_worker(census, 20_000)
    chance = random.Random(2)
    damage(images(census)[0], chance, 2)
    assert not record_worker(census, 20_000)
    for trial in 2, 0:
        wait_until(lambda: record_worker(census, 20_000) and len(images(census)) == 2)
        image, note = images(census)
        note.write_bytes(chance.randbytes(16))
        assert record_worker(census, 20_000)
        times = image.stat()
        damage(image, chance, trial)
        os.utime(image, ns=(times.st_atime_ns, times.st_mtime_ns))
        assert not record_worker(census, 20_000)


def test_an_image_that_is_damaged_during_a_run(census, build):
    build_with_work(build, WORKER)
    record_worker(census, 20_000)
    image, = images(census)
    overwrite = f"sleep 0.02; yes | dd of={image} bs=4096 seek=2 count=8 conv=notrunc iflag=fullblock"
    assert record_script(census, ["./program 20000", overwrite, "./program 20000"]) == ([10_000] * 2, [True, False])
    assert_counts(census, work_counts(20_000, 20_000))


@pytest.mark.parametrize("shared", ["census", "folder", "file"])
def test_a_cache_that_others_can_write_is_not_used(census, build, shared):
    build_with_work(build, WORKER)
    record_worker(census, 2)
    image, = images(census)
    {"census": image.parents[1], "folder": image.parent, "file": image}[shared].chmod(0o770)
    assert not record_worker(census, 2)


@pytest.mark.parametrize("kind", ["link", "shared"])
@pytest.mark.parametrize("name", ["code", "symbols"])
def test_a_folder_that_is_not_private_is_left_alone(census, tmp_path, name, kind):
    folder = census.folder / "cache/census" / name
    folder.parent.mkdir(0o700, parents=True)
    if kind == "link":
        (tmp_path / "elsewhere").mkdir(0o700)
        folder.symlink_to(tmp_path / "elsewhere")
    else:
        folder.mkdir()
        folder.chmod(0o770)
    with open(folder / "film", "wb") as film:
        film.truncate(2 << 30)
    census.record("sh", "-c", "/bin/true; /bin/true")
    assert os.listdir(folder) == ["film"]


def with_mount(census, mount):
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mount} "$XDG_CACHE_HOME" && exec "$@"', "sh"]
    if census.native(*prefix, "true", status=None).returncode != 0:
        pytest.skip("cannot mount in a private namespace")
    return prefix


def test_an_image_in_tmpfs_has_no_holes(census):
    """A process that touched one would get SIGBUS once the file system is full."""
    (census.folder / "cache").mkdir()
    script = f'{CENSUS} record -q /bin/true && stat -c "%b %B %s" cache/census/code/*'
    output = census.native(*with_mount(census, "mount -t tmpfs tmpfs"), "sh", "-c", script).stdout
    blocks, block_size, size = map(int, output.split())
    assert blocks * block_size >= size


def test_a_large_image_in_tmpfs_that_is_damaged_through_a_mapping(census, build):
    """Such a write leaves the file's times as they are."""
    build_with_work(build, LARGE)
    (census.folder / "cache").mkdir()
    record = f"{CENSUS} record -q ./program 2"
    flip = "import mmap, os, sys; mmap.mmap(os.open(sys.argv[1], os.O_RDWR), 0)[9000] ^= 1"
    image = "cache/census/code/" + "?" * 16
    script = f"{record}; sleep 0.03; {record}; {sys.executable} -c '{flip}' {image}; {record}"
    prefix = with_mount(census, "mount -t tmpfs -o size=4g tmpfs")
    assert census.native(*prefix, "sh", "-ec", script).stdout == "1 0\n1 1\n1 0\n"


def test_a_read_only_cache(census, build):
    build_with_work(build, WORKER)
    record_worker(census, 2)
    prefix = with_mount(census, 'mount --bind -r "$XDG_CACHE_HOME"')
    assert census.native(*prefix, CENSUS, "record", "-q", "--", "./program", 30_000).stdout == "15000 1\n"
    assert_counts(census, work_counts(30_000))


def test_many_recordings_at_once(census, build):
    build_with_work(build, WORKER)
    all_laps = [1000 * number for number in range(1, 13)]
    recordings = [subprocess.Popen([CENSUS, "record", "-q", "-o", str(laps), "--", "./program", str(laps)],
                                   cwd=census.folder, env=census.env, stdout=subprocess.DEVNULL) for laps in all_laps]
    assert [recording.wait() for recording in recordings] == [0] * len(all_laps)
    for laps in all_laps:
        assert census.counts("function", "-i", laps)["leaf"] == laps
    assert len(images(census)) == 1


def test_generated_code_is_not_inherited(census, build):
    build_with_work(build, REPORTS + r"""
        int main(int argc, char **argv) {
          char *page = mmap((void *)0x200000000000, PAGE, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
          int nops = atoi(argv[1]);
          memset(page, 0x90, nops);
          page[nops] = 0xc3;
          mprotect(page, PAGE, 5);
          for (int i = 0; i < 10000; i++) ((void (*)(void))page)();
          report(nops);
        }""")
    for nops, adopted in [(5, 0), (9, 1), (2, 1)]:
        assert census.record("./program", nops).stdout == f"{nops} {adopted}\n"
        assert census.counts("module")["[generated]"] == 10000 * (nops + 1)


def test_a_jump_to_where_an_earlier_run_generated_code_faults(census, build):
    build_with_work(build, """
        int main(int argc, char **argv) {
          char *page = mmap((void *)0x200000000000, PAGE, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
          *page = 0xc3;
          if (argc > 1) mprotect(page, PAGE, RX);
          ((void (*)(void))page)();
        }""")
    census.record("./program", "executable")
    census.record("./program", status=128 + signal.SIGSEGV)


def test_an_image_holds_no_arguments_or_environment(census):
    census.record("sh", "-c", "/bin/true argument-secret; /bin/true; exec /bin/true", env={"TOKEN": "variable-secret"})
    assert len(images(census)) == 2 and not any(b"-secret" in image.read_bytes() for image in images(census))


def test_an_image_holds_no_names_of_regions(census, build):
    build("#include <census/markers.h>\nint main(int argc, char **argv) { CENSUS_REGION(argv[1]); }")
    census.record("./program", "region-secret")
    image, = images(census)
    assert b"-secret" not in image.read_bytes()


def test_the_cache_is_bounded(census):
    census.record("/bin/true")
    kept, = images(census)
    with open(kept.parent / "old", "wb") as old:
        old.truncate(1 << 30)
    census.native("touch", "-d", "last week", old.name)
    census.record("/bin/echo")
    assert kept in images(census) and len(images(census)) == 2
