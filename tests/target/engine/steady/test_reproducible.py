"""--reproducible holds addresses, random bytes and clocks still, and --cpu presents one processor."""
import sqlite3
import time
from pathlib import Path

import pytest

from harness import ROOT

HERE = Path(__file__).parent
REPRODUCIBLE = ["--reproducible"]
PARALLEL = ["--reproducible", "--parallel"]
MODES = [(["--flat"], {}), ([], {}), (["--flat"], {"CENSUS_HOT_THRESHOLD": "1"}), ([], {"CENSUS_HOT_THRESHOLD": "1"})]
LEVELS = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"]


def numbers(output):
    return {name: int(value) for name, value in map(str.split, output.splitlines())}


def total(census):
    return census.json("report")["totals"]["instructions"]


def recorded_level(census):
    with sqlite3.connect(census.folder / "census.data") as profile:
        return profile.execute("SELECT cpu_level FROM run").fetchone()[0]


def without_times(output):
    return [line for line in output.splitlines() if not line.startswith("time")]


@pytest.fixture
def observer(build):
    return build(HERE / "observe.c", "-O1", "-pthread", "-mrdrnd", "-mrdseed")


def test_every_run_and_mode_sees_the_same(census, observer):
    runs = set()
    for flags, env in MODES:
        output = census.record(observer, flags=REPRODUCIBLE + flags, env={"CENSUS_HOT_THRESHOLD": "0"} | env).stdout
        runs.add((output, total(census)))
    assert len(runs) == 1
    lines = [line.split() for line in output.splitlines()]
    assert {who for _, who, _, _ in lines} == {"first", "thread", "fork", "exec", "last"}
    random = [value for kind, _, _, value in lines if kind == "random"]
    assert len(set(random)) == len(random), "relatives must not share random bytes"
    uptimes = [int(value, 16) for _, _, name, value in lines if name == "monotonic"]
    assert uptimes == sorted(uptimes)
    assert "addresses that could not be fixed" not in census.json("report")["may_vary"]


def test_the_environment_moves_nothing(census, observer):
    small = census.record(observer, "alone", flags=REPRODUCIBLE, env={"PAD": "x"}).stdout
    count = total(census)
    assert census.record(observer, "alone", flags=REPRODUCIBLE, env={"PAD": "x" * 70001}).stdout == small
    assert total(census) == count
    many = census.record(observer, "alone", flags=REPRODUCIBLE, env={f"PAD{i}": "x" for i in range(300)}).stdout
    assert without_times(many) == without_times(small)


def test_a_huge_environment_arrives_whole(census):
    env = {f"PAD{i}": "x" * 100 for i in range(5000)}
    assert census.record("env", flags=REPRODUCIBLE, env=env).stdout == census.native("env", env=env).stdout


@pytest.mark.parametrize("flags, env", MODES)
def test_a_tick_is_an_instruction(census, build, flags, env):
    program = build(r"""
        #include <stdio.h>
        #include <x86intrin.h>
        __asm__("leaf: ret; spin: call leaf; dec %rdi; jnz spin; ret");
        void spin(long);
        __attribute__((noinline)) static long ticks(long laps) {
          long start = __rdtsc();
          spin(laps);
          return __rdtsc() - start;
        }
        int main(void) { printf("%ld", ticks(100001) - ticks(1)); }""", "-O1")
    assert census.record(program, flags=REPRODUCIBLE + flags, env=env).stdout == str(4 * 100000)


@pytest.mark.parametrize("flags", [REPRODUCIBLE, PARALLEL])
def test_waits_take_their_time(census, build, flags):
    program = build(HERE / "waits.c", "-O1", "-pthread")
    start = time.monotonic()
    waits = numbers(census.record(program, flags=flags).stdout)
    assert time.monotonic() - start >= 0.020 * (len(waits) - 1), "all but the spinning are real"
    assert len(waits) == 17
    assert {name: us for name, us in waits.items() if not 20000 <= us < 20100} == {}


def test_a_wait_that_signals_keep_interrupting_ends(census):
    script = "import signal, time; signal.signal(14, lambda *_: 0); signal.setitimer(0, .01, .01); time.sleep(.1)"
    for flags, causes in (REPRODUCIBLE, set()), (PARALLEL, {"when signals arrive", "when timers fire"}):
        census.record("/usr/bin/python3", "-S", "-c", script + "; signal.setitimer(0, 0)", flags=flags)
        assert {cause for cause in census.json("report")["may_vary"] if cause.startswith("when")} == causes


def test_an_interpreter_needs_no_hash_seed(census):
    runs = set()
    for _ in range(2):
        command = "/usr/bin/python3", "-I", "-S", "-c", "print(hash('a'), id(object()), set('abcdef'))"
        runs.add((census.record(*command, flags=REPRODUCIBLE).stdout, total(census)))
    assert len(runs) == 1


def test_the_profile_lists_what_may_vary(census, build, observer):
    alone = build(ROOT / "tests/target/programs/no_libc.c", "-nostdlib", "-static")
    assert census.record(alone, flags=REPRODUCIBLE, status=42).stderr == ""
    assert census.json("report")["may_vary"] == ["the arguments, environment and input files"]
    assert "thread interleaving" in census.record(observer, flags=PARALLEL).stderr
    report = census.json("report")
    assert report["complete"] and {"thread interleaving", "process interleaving"} <= set(report["may_vary"])
    summary = census.run("record", *PARALLEL, "--", "sh", "-c", "nproc | cat").stderr
    assert "from a pipe" in summary and "number of processors" in summary
    census.record("stat", "-f", ".", flags=REPRODUCIBLE)
    assert "the kinds and free space of file systems" in census.json("report")["may_vary"]
    census.record(alone, status=42)
    assert "may_vary" not in census.json("report")


@pytest.mark.parametrize("index, level", list(enumerate(LEVELS)))
def test_a_level_is_one_processor(census, build, index, level):
    program = build(HERE / "processor.c")
    if index and not numbers(census.native(program).stdout)[level]:
        assert "this processor lacks" in census.record(program, flags=["--cpu", level], status=125).stderr
        return
    expected = {"hwcap2": 2, "xcr0": [0, 0, 0x7, 0xe7][index], "intel": 1, "aes": 0, "line": 64, "l1": 32 << 10,
                "l2": 256 << 10, "l3": 8 << 20} | {name: LEVELS.index(name) <= index for name in LEVELS[1:]}
    assert numbers(census.record("sh", "-c", program, flags=["--cpu", level]).stdout) == expected
    assert recorded_level(census) == level
    routines = " ".join(census.counts())
    assert ("avx2" in routines, "evex" in routines or "avx512" in routines) == (index == 2, index == 3)


def test_the_level_is_the_highest_up_to_v3_that_the_host_has(census, build):
    has_v3 = numbers(census.native(build(HERE / "processor.c")).stdout)["x86-64-v3"]
    census.record("true", flags=REPRODUCIBLE)
    assert (recorded_level(census) == "x86-64-v3") == has_v3
    older = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}
    census.record("true", flags=REPRODUCIBLE, env=older)
    assert recorded_level(census) == "x86-64-v2"
    error = census.record("true", flags=["--cpu", "x86-64-v3"], env=older, status=125).stderr
    assert "--cpu x86-64-v3 needs AVX" in error and "highest level here is x86-64-v2" in error


def test_an_unknown_level_is_refused(census):
    assert "'skylake'; choose host, x86-64," in census.record("true", flags=["--cpu", "skylake"], status=125).stderr


def test_large_mappings_stay_put(census, build):
    """The kernel would rather align these for huge pages than take a hint."""
    library = build("char bulk[5 << 20] = {1}; char *where(void) { return bulk; }", "-shared", "-fPIC", name="large.so")
    program = build(r"""
        #include <fcntl.h>
        #include <stdio.h>
        #include <sys/mman.h>
        char *where(void);
        int main(void) {
          printf("%p", where());
          for (int size = 3 << 20; size <= 4 << 20; size += 1 << 20) {
            printf(" %p", mmap(0, size, PROT_READ, MAP_PRIVATE, open("large.so", O_RDONLY), 0));
            printf(" %p", mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
          }
        }""", library)
    first, second = (census.record(program, flags=REPRODUCIBLE) for _ in range(2))
    assert (first.stdout, first.stderr) == (second.stdout, "")


def test_go_finds_the_clock(census):
    """Its runtime reads the vDSO by itself."""
    assert census.record("go", "version", flags=REPRODUCIBLE).stdout == census.native("go", "version").stdout
    assert "__vdso_clock_gettime" in census.counts()
