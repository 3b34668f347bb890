"""A merged profile is the sum of its parts, and still shows each part as a rank."""
import json
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from harness import CENSUS

HERE = Path(__file__).parent
SPREAD = {"min", "mean", "max", "max_rank"}
OF_THE_WHOLE = {"rank", "thread", "process", "parent", "region", "entries", "share", "peak_share",
                "static_count", "reached"}

REPORTS = [["report", "--by", by] for by in ("function", "module", "line", "instruction", "loop", "syscall", "region",
                                             "thread", "process")]
# The shares of inlined frames round by the order of the paths, so the tree is compared by its calls.
PATHS = [["report", "--by", "path"], ["report", "--own-code"], ["tree", "--metric", "calls"]]
# Options to record with, then commands that show what they add.
RECORDINGS = {
    "flat": (["--flat", "--predicates", "--param", "n=4"], REPORTS + [["mix"], ["coverage", "--by", "branch"]]),
    "paths": (["--per-path", "--reproducible"], REPORTS + PATHS),
    "times": (["--args", "--time-loops", "-I", "^(fill|descend|leak)$"],
              [["report", "--by", by] for by in ("function", "time", "call", "loop", "path")]),
    "heap": (["--heap", "--trace"], [["heap"], ["heap", "--by", "call"], ["heap", "--by", "time", "--top", "0"]]),
    "probes": (["--probe", "--time-loops", "--trace", "-I", "^(fill|descend|leak)$"],
               [["report", "--by", by] for by in ("function", "call", "loop", "path")]),
    "accesses": (["--data", "--tool", "dead-stores", "--tool", "footprint"],
                 [["report", "--by", "finding", "--focus", "main"], ["report", "--by", "object"],
                  ["report", "--by", "object", "--per-path", "--focus", "main"],
                  ["report", "--by", "path", "--metric", "bytes_read", "--focus", "main"],
                  ["tree", "--metric", "footprint"]]),
}


@pytest.fixture
def varied(build):
    return build(HERE / "varied.c", "-O1", "-pthread")


def record_ranks(census, program, ways, flags=(), size=None):
    for rank in ways:
        env = {"PMI_RANK": str(rank)} | ({"PMI_SIZE": str(size)} if size else {})
        census.record(program, rank, flags=[*flags, "-o", "run.%r"], env=env)
    return [f"run.{rank}" for rank in ways]


def merge(census, *files, **options):
    return census.run("merge", "-q", "-o", "census.data", *files, **options).stderr


def query(census, sql, file="census.data"):
    with closing(sqlite3.connect(census.folder / file, isolation_level=None)) as profile:
        return profile.execute(sql).fetchall()


def tables(census, file):
    names = [name for name, in query(census, "SELECT name FROM sqlite_master", file)]
    return {name: query(census, f"SELECT * FROM {name}", file) for name in names}


def rows(census, *command):
    """In no order, and without what only a merge has, such as the opcodes that other ranks ran."""
    kept = [{key: value for key, value in row.items() if key not in SPREAD | OF_THE_WHOLE}
            for row in census.json(*command)["rows"] if row.get("count") != 0]
    return Counter(re.sub(r"of thread \d+", "of a thread", json.dumps(row)) for row in kept)


def total(census, *arguments):
    totals = census.json("report", *arguments)["totals"]
    return totals.get("instructions") or totals["calls"]


@pytest.mark.parametrize("recording", RECORDINGS)
def test_each_rank_is_as_it_was_recorded(census, varied, recording):
    flags, commands = RECORDINGS[recording]
    files = record_ranks(census, varied, range(4), flags)
    merge(census, *reversed(files))
    assert total(census) == sum(total(census, "-i", file) for file in files)
    for command in commands:
        for rank, file in enumerate(files):
            assert rows(census, *command, "--rank", rank) == rows(census, *command, "-i", file), (command, rank)
    filled = {name for file in files for name, content in tables(census, file).items() if content}
    assert filled <= {name for name, content in tables(census, "census.data").items() if content}


def test_a_merge_of_one_profile_changes_no_table(census, varied):
    file, = record_ranks(census, varied, [1], ["--per-path", "--predicates", "--args", "-I", "fill"])
    merge(census, file)
    before, after = tables(census, file), tables(census, "census.data")
    assert {name for name in before if before[name] != after[name]} <= {"ranks", "code"}  # inlined calls may move
    assert query(census, "SELECT blocks FROM code") == query(census, "SELECT blocks FROM code", file)


def test_blocks_are_cut_wherever_any_rank_cut_them(census, varied):
    merge(census, *record_ranks(census, varied, [0, 2], ["--per-path"]))
    for flags in [], ["--per-path"]:
        blocks = sorted(census.rows("block", "--focus", "ladder", *flags), key=lambda row: row["address"])
        found = [(row["instructions"] // row["executions"], row["executions"]) for row in blocks]
        assert found[:3] == [(3, 4), (2, 1), (7, 4)], flags  # rank 2 skips two rungs, three times
    assert census.counts("function", "--focus", "ladder", column="rep_iterations") == {"ladder": 3 + 3 * 3}


@pytest.mark.parametrize("by, column, across", [("function", "instructions", []), ("syscall", "calls", []),
                                                ("module", "instructions", []), ("region", "instructions", []),
                                                ("function", "inclusive", ["--across", "inclusive"])])
def test_minimum_mean_and_maximum(census, varied, by, column, across):
    files = record_ranks(census, varied, range(4))
    merge(census, *files)
    parts = [{(row["name"], row.get("address")): row[column] for row in census.rows(by, "-i", file)} for file in files]
    for chosen, flags in ([0, 1, 2, 3], []), ([0, 2, 3], ["--rank", "0,2-3"]):
        for row in census.rows(by, *across, *flags):
            values = [parts[rank].get((row["name"], row.get("address")), 0) for rank in chosen]
            assert (row[column], row["min"], row["mean"], row["max"], row["max_rank"]) == (
                sum(values), min(values), sum(values) / len(values), max(values), chosen[values.index(max(values))])


def test_the_spread_of_paths_and_totals(census, varied):
    files = record_ranks(census, varied, range(4))
    summary = census.run("merge", "-o", "census.data", *files).stderr
    ladder, = census.rows("path", "--across", "calls", "--focus", "ladder", "--top", "1")
    assert [ladder[key] for key in ("calls", "min", "mean", "max", "max_rank")] == [10, 1, 2.5, 4, 3]
    totals = [total(census, "-i", file) for file in files]
    report = census.json("report", "--by", "rank", "--sort", "rank")
    assert [(row["file"], row["instructions"]) for row in report["rows"]] == [*zip(files, totals)]
    assert [report["totals"][key] for key in ("ranks", "min", "mean", "max")] == [
        4, min(totals), sum(totals) / 4, max(totals)]
    assert f"min {min(totals):,}" in summary and f"max {max(totals):,}" in summary
    assert census.counts("region", "--region", "every", column="entries") == {"every": 4}
    assert "column of counts" in census.run("report", "--across", "name", status=2).stderr
    assert "as in 0,4-7" in census.run("report", "--rank", "3-1", status=2).stderr
    assert "matches no rank" in census.json("report", "--rank", "9")["warnings"][0]


def test_a_profile_without_ranks_says_so(census):
    census.record("true")
    for option in ["--rank", "0"], ["--across", "calls"]:
        assert "has no ranks" in census.run("report", *option, status=2).stderr
    assert "has no ranks" in census.json("report", "--by", "rank")["warnings"][0]
    assert not SPREAD & set(census.rows()[0])


def test_merges_can_be_merged(census, varied):
    files = record_ranks(census, varied, range(4), size=4)
    merge(census, *files)
    at_once = [rows(census, *command) for command in PATHS + [["report", "--by", "rank"], ["report", "--by", "block"]]]
    assert "lacks 2 of its job's 4 ranks, starting with rank 1" in merge(census, files[0], files[2])
    assert not census.json("report")["complete"]
    assert merge(census, files[3], "census.data", files[1]) == ""
    assert census.json("report")["complete"]
    assert at_once == [rows(census, *command)
                       for command in PATHS + [["report", "--by", "rank"], ["report", "--by", "block"]]]


def test_ranks_are_numbered_where_no_launcher_did(census):
    census.record("true", flags=["-o", "one"], env={"SLURM_PROCID": "1", "SLURM_NTASKS": "8"})
    census.record("true", flags=["-o", "again"], env={"OMPI_COMM_WORLD_RANK": "1", "SLURM_PROCID": "5"})
    census.record("true", flags=["-o", "plain"])
    assert merge(census, "plain", "one", "again") == ""
    assert {row["file"]: row["rank"] for row in census.rows("rank")} == {"plain": 0, "one": 1, "again": 2}
    assert [row["rank"] for row in census.rows("process", "--sort", "process")] == [0, 1, 2]
    merge(census, *(shutil.copy(census.folder / "plain", census.folder / f"n{number}") for number in (1, 10, 2)))
    assert [Path(row["file"]).name for row in census.rows("rank", "--sort", "rank")] == ["n1", "n2", "n10"]
    assert "counted more than once: one repeats one" in merge(census, "one", "one")
    for files in ["census.data", "plain", "one"], ["one", "./census.data"]:  # as from `merge -o all.data *.data` again
        assert "census.data already holds one" in merge(census, *files, status=2)
    assert len(census.rows("rank")) == 2


def test_a_failed_rank_fails_the_whole(census):
    census.record("true", flags=["-o", "good"])
    census.record("sh", "-c", "kill -KILL $$", flags=["-o", "killed"], status=137)
    assert "rank 1: " in merge(census, "good", "killed")
    report = census.json("report", "--by", "rank", "--sort", "rank")
    assert (report["exit_status"], report["complete"]) == (137, False)
    assert [(row["exit_status"], row["complete"]) for row in report["rows"]] == [(0, True), (137, False)]


def test_what_the_ranks_disagree_on_is_named(census):
    census.record("true", flags=["-o", "a", "--cpu", "x86-64", "--param", "n=1", "--param", "m=2"])
    census.record("true", flags=["-o", "b", "--param", "m=2", "--param", "n=2"])
    census.record("true", flags=["-o", "flat", "--flat"])
    warnings = merge(census, "a", "b")
    assert "only 1 of the 2 profiles were recorded with --cpu=x86-64" in warnings
    assert "different levels" in warnings and "--param n is left out" in warnings
    assert query(census, "SELECT name, value FROM params") == [("m", "2")]
    assert "flat was recorded with --flat, and a with call paths" in merge(census, "flat", "a", status=2)


@pytest.mark.parametrize("link", [[], ["-Wl,--build-id=none"]])
def test_a_module_is_its_build_wherever_it_lies(census, build, link):
    source = "int main(void) { return %s; }"
    program = build(source % "0", *link)
    (census.folder / "elsewhere").mkdir()
    census.record(program, flags=["-o", "a"])
    census.record(shutil.copy(program, census.folder / "elsewhere"), flags=["-o", "moved"])
    census.record(build(source % "256", *link), flags=["-o", "rebuilt"])
    assert merge(census, "a", "moved") == ""
    assert len(census.rows("function", "--focus", "main")) == 1
    assert "different builds of" in merge(census, "a", "rebuilt")
    assert len(census.rows("function", "--focus", "main")) == 2


def test_generated_code_is_matched_by_name(census, build):
    program = build(r"""
        #include <stdio.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <unistd.h>
        int main(void) {
          char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[64];
          sprintf(path, "/tmp/perf-%d.map", getpid());
          fprintf(fopen(path, "w"), "%lx 3 jitted\n", (long)memcpy(code, "\x90\x90\xc3", 3));
          ((void (*)(void))code)();
          puts(path);
        }""")
    for name in "ab":
        Path(census.record(program, flags=["-o", name]).stdout.strip()).unlink()
    merge(census, "a", "b")
    jitted, = census.rows("function", "--focus", "jitted")
    assert (jitted["instructions"], jitted["calls"], jitted["min"]) == (6, 2, 3)


def test_probes_have_a_spread_of_time_and_merge_only_with_probes(census, varied):
    files = record_ranks(census, varied, [0, 1], ["--probe", "-I", "leak"])
    merge(census, *files)
    times = [census.counts("function", "-i", file, column="self_time_ns")["leak"] for file in files]
    leak, = census.rows("function", "--focus", "leak")
    assert (leak["calls"], leak["min"], leak["max"]) == (3, min(times), max(times))
    ranks = census.rows("rank", "--focus", "leak", "--sort", "rank")
    assert [(row["self_time_ns"], "instructions" in row) for row in ranks] == [(time, False) for time in times]
    census.record(varied, 0, flags=["-o", "counted"])
    assert "with --probe, and counted with call paths" in merge(census, files[0], "counted", status=2)


def test_coverage_by_probes_is_the_union(census, varied):
    files = record_ranks(census, varied, [0, 1, 2], ["--probe", "--coverage", "block"])
    merge(census, *files)
    reached = [{row["line"] for row in census.json("coverage", "--by", "line", "-i", file)["rows"] if row["executions"]}
               for file in [*files, "census.data"]]
    assert reached[3] == reached[0] | reached[1] | reached[2] != reached[2]


def test_exports_keep_ranks_apart(census, varied):
    record_ranks(census, varied, [0, 1], ["--trace"])
    merge(census, "run.0", "run.1")
    query(census, "UPDATE processes SET pid = 7")
    events = json.loads(census.run("export", "--format", "chrome", "-o", "-").stdout)["traceEvents"]
    names = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    assert sorted(names.values()) == ["varied, rank 0", "varied, rank 1"]
    census.run("export", "--format", "hpcrun", "-o", "measurements/")
    assert {file.name.split("-")[1] for file in census.folder.glob("measurements/*.hpcrun")} == {"000000", "000001"}


def test_bad_input_loses_nothing(census):
    census.record("true", flags=["--time"])
    census.run("record", "-q", "-o", "good", "--heap", "--", "ls")
    before = (census.folder / "census.data").read_bytes()
    (census.folder / "text").write_text("hello")
    shutil.copy(census.folder / "good", census.folder / "damaged")
    query(census, "UPDATE heap_sites SET node = 1000000", "damaged")
    for file, cause in ("absent", "does not exist"), ("text", "not a census profile"), ("damaged", "is corrupt"):
        error = merge(census, "good", file, status=2)
        assert file in error and cause in error and "-i" not in error
    assert "with -o" in census.run("merge", "good", status=2).stderr
    assert (census.folder / "census.data").read_bytes() == before


def test_four_ranks_under_open_mpi(census, tmp_path):
    (tmp_path / "ranks.c").write_text(r"""
        #include <mpi.h>
        #include <stdio.h>
        __asm__(".type spin, @function; spin: dec %rdi; jnz spin; ret; .size spin, . - spin");
        void spin(long);
        int main(void) {
          int rank, sum;
          MPI_Init(0, 0);
          MPI_Comm_rank(MPI_COMM_WORLD, &rank);
          spin(1000 * (rank + 1));
          MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
          if (!rank) printf("%d", sum);
          return MPI_Finalize();
        }""")
    census.native("mpicc", "-g", "ranks.c", "-o", "ranks")
    launcher = "mpirun --allow-run-as-root --oversubscribe -n 4 --mca plm isolated --mca pml ob1 --mca btl self,vader"
    assert census.native(*launcher.split(), CENSUS, "record", "-q", "-o", "run.%r.data", "--", "./ranks").stdout == "6"
    files = [f"run.{rank}.data" for rank in range(4)]
    merge(census, *files)
    parts = [Counter(census.counts("function", "-i", file)) for file in files]
    assert census.counts() == sum(parts, Counter())
    spin, = census.rows("function", "--focus", "spin")
    assert [spin[key] for key in ("instructions", "min", "mean", "max", "max_rank")] == [20004, 2001, 5001, 8001, 3]
    assert "lacks 1 of its job's 4 ranks" in merge(census, *files[:3])


def test_ranks_with_unlike_options_make_no_baseline_even_when_merged_again(census):
    census.record("true", flags=["-o", "a", "--predicates"])
    census.record("true", flags=["-o", "b"])
    census.run("merge", "-q", "-o", "both", "a", "b")
    census.run("merge", "-q", "-o", "again", "a", "both")
    for name in ("both", "again"):
        assert "only some were recorded with --predicates" in census.run("baseline", name, status=2).stderr
