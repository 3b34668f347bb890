"""What census/tool.h promises a plug-in, and what becomes of a bad one."""
import re

import pytest

from measure.access.plugins import build_plugin

PROGRAM = r"""
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noipa))
volatile int marks[8];
APART void leaf(int branch) {
  marks[0] = 1; marks[1] = 1;
  marks[2] = 1;
  if (branch) marks[3] = 1;
}
APART void left(void) { leaf(1); marks[4] = 1; }
APART void recurse(int depth) { if (depth) recurse(depth - 1); marks[5] = 1; }
APART void *work(void *block) { *(volatile char *)block = 1; return block; }
int main(void) {
  left(), leaf(0), recurse(3);
  char *block = malloc(123);
  pthread_t thread;
  pthread_create(&thread, 0, work, block + 100);
  pthread_join(thread, 0);
  free(block);
  puts("ran");
}
"""


@pytest.fixture
def run_plugin(census, build):
    def run_plugin(source, settings="", status=0, command=None):
        plugin = build_plugin(census.folder, source)
        command = command or [build(PROGRAM, "-O1", "-pthread", "-no-pie")]
        return census.record(*command, flags=["--tool", f"{plugin}{settings}"], status=status)

    return run_plugin


def test_contexts(census, run_plugin):
    result = run_plugin(r"""
static CensusContext seen[8][8];
static int counts[8];
static uint32_t choose(const CensusInstruction *it) {
  return it->traits == CENSUS_IN_PROGRAM && !strcmp(it->mnemonic, "mov") ? CENSUS_WRITE : 0;
}
static void take(const CensusBatch *batch) {
  for (const CensusAccess *access = batch->accesses; access < batch->accesses + batch->count; access++) {
    CensusBounds bounds = {sizeof bounds};
    if (!census_bounds_at(access->address, &bounds) || !bounds.name || strcmp(bounds.name, "marks")) continue;
    int mark = (access->address - bounds.start) / 4;
    seen[mark][counts[mark]++] = access->context;
  }
}
static void compare(const char *name, CensusContext a, CensusContext b) {
  fprintf(stderr, "%s %d%d%d%d\n", name, a == b, census_same_callers(a, b),
          census_same_line(a, b), census_same_block(a, b));
}
static void finish(void) {
  compare("line", seen[0][0], seen[1][0]);
  compare("block", seen[0][0], seen[2][0]);
  compare("function", seen[0][0], seen[3][0]);
  compare("instruction", seen[0][0], seen[0][1]);
  compare("recursion", seen[5][1], seen[5][3]);
  compare("parent", census_parent(seen[0][0]), seen[4][0]);
  compare("entry", census_entry(seen[0][0]), census_entry(seen[3][0]));
  compare("none", 0, census_parent(0));
  for (CensusContext at = seen[3][0]; at; at = census_parent(at)) fprintf(stderr, "%lu ", census_address(at));
}
const CensusTool census_tool = {CENSUS_TOOL("contexts"), .wants = CENSUS_OBJECTS, .choose = choose, .accesses = take,
                                .finish = finish};""")
    *comparisons, addresses = result.stderr.splitlines()
    assert dict(line.split() for line in comparisons) == {
        "line": "0111", "block": "0101", "function": "0100", "instruction": "0010", "recursion": "1111",
        "parent": "0110", "entry": "1111", "none": "1000"}
    frames = next(row["frames"] for row in census.rows("path") if row["path"][-2:] == ["left", "leaf"])
    assert len(addresses.split()) == len(frames)
    assert list(map(int, addresses.split()[1:3])) == [frames[-2]["address"], frames[-3]["address"]]


def test_threads_blocks_and_options(census, run_plugin):
    result = run_plugin(r"""
static uint64_t size, flag, start;
static const char *label = "none";
static void started(CensusThread *thread) { fprintf(stderr, "started %u\n", thread->number); }
static void ended(CensusThread *it) { fprintf(stderr, "ended %u with %d\n", it->number, *(int *)it->state); }
static void allocated(CensusThread *thread, const CensusBounds *block) {
  if (block->end - block->start != size) return;
  start = block->start;
  fprintf(stderr, "allocated by %u in %d\n", thread->number,
          census_address(census_parent(block->allocation)) < 1 << 24);
}
static void freed(CensusThread *thread, const CensusBounds *block) {
  if (block->start == start) fprintf(stderr, "freed %d\n", census_object_at(start) == block->object), start = 0;
}
static void take(const CensusBatch *batch) {
  for (size_t i = 0; i < batch->count; i++) {
    CensusBounds bounds = {sizeof bounds};
    if (!census_bounds_at(batch->accesses[i].address, &bounds) || bounds.start != start) continue;
    fprintf(stderr, "wrote at %d of kind %d\n", (int)(batch->accesses[i].address - start), bounds.kind == CENSUS_HEAP);
    ++*(int *)batch->thread->state;
  }
}
static void finish(void) { fprintf(stderr, "finished\n"), census_warn("%s %d %.1f", label, (int)flag, 0.5); }
static const CensusOption options[] = {{"size", .number = &size}, {"flag", .number = &flag},
                                       {"label", .text = &label}, {0}};
const CensusTool census_tool = {CENSUS_TOOL("events"), options, CENSUS_WRITE | CENSUS_OBJECTS, sizeof(int),
                                .accesses = take, allocated, freed, .thread_started = started, ended, .finish = finish};
""", settings=",size=123,flag,label=a=b c")
    assert result.stderr.splitlines()[:8] == ["started 1", "allocated by 1 in 1", "started 2", "wrote at 100 of kind 1",
                                              "ended 2 with 1", "freed 1", "ended 1 with 0", "finished"]
    assert census.json("report")["warnings"] == ["events: a=b c 1 0.5"]


COUNTER = r"""
static CensusMetric seen, gaps;
static void start(void) { seen = census_metric("seen", 0), gaps = census_metric("gaps", 0); }
static void take(const CensusBatch *batch) {
  for (size_t i = 0; i < batch->count; i++) census_add(seen, batch->accesses[i].context, 1);
  census_add(gaps, 0, batch->after_gap);
}
const CensusTool census_tool = {CENSUS_TOOL("counter"), .wants = CENSUS_EXECUTE, .start = start, .accesses = take};
"""


def test_every_instruction_of_every_process(census, run_plugin):
    run_plugin(COUNTER, command=["sh", "-c", "echo a | cat; exec true"])
    totals = census.json("report", "--metric", "seen")["totals"]
    assert totals["seen"] == totals["instructions"]


@pytest.mark.parametrize("on, off", [(1000, 9000), (1, 2), (7, 0)])
def test_bursts(census, run_plugin, on, off):
    run_plugin(COUNTER, f",sample={on}:{off}", command=["true"])
    totals = census.json("report", "--by", "finding")["totals"]
    periods, rest = divmod(totals["instructions"], on + off)
    assert totals["seen"] == periods * on + min(rest, on)
    assert totals["gaps"] == (periods - (rest == 0) if off else 0)


def test_shadow_memory_takes_room_only_where_it_is_touched(run_plugin):
    result = run_plugin(r"""
static long resident_kib(void) {
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  if (fscanf(file, "%*d %ld", &pages) != 1) abort();
  fclose(file);
  return pages * 4;
}
static long *cell(CensusShadow *shadow, long index) { return census_shadow_at(shadow, 0x7f0000000000 + (index << 24)); }
static long sum(CensusShadow *shadow) {
  long total = 0;
  for (long i = 0; i < 2000; i++) total += *cell(shadow, i);
  return total;
}
static void start(void) {
  long before = resident_kib();
  CensusShadow *shadow = census_shadow_new(24);
  for (long i = 0; i < 2000; i++) *cell(shadow, i) = 1;
  fprintf(stderr, "%ld %ld", resident_kib() - before, sum(shadow));
  census_shadow_clear(shadow, 0x7f0000000001, 500L << 24);
  fprintf(stderr, " %ld %ld", sum(shadow), *cell(shadow, 0));
  census_shadow_reset(shadow);
  fprintf(stderr, " %ld", sum(shadow));
  *cell(shadow, 3) = 1;
  census_shadow_free(shadow);
  fprintf(stderr, " %ld", sum(census_shadow_new(24)));
}
const CensusTool census_tool = {CENSUS_TOOL("shadow"), .start = start};""", command=["true"])
    kib, *sums = map(int, result.stderr.split())
    assert sums == [2000, 1500, 1, 0, 0]
    assert 2000 * 4 <= kib + 1000 < 2 * 2000 * 4


EMPTY = 'const CensusTool census_tool = {CENSUS_TOOL("empty"), %s};'
WITH_DEPTH = 'static uint64_t depth; const CensusOption options[] = {{"depth", "how far", &depth}, {0}};'


@pytest.mark.parametrize("source, settings, advice", [
    ('const CensusTool census_tool = {sizeof(CensusTool), 99, "old"};', "", "API version 99, and this census has"),
    ("int other;", "", "does not define census_tool"),
    ("void census_later(void); static void start(void) { census_later(); }" + EMPTY % ".start = start", "",
     "undefined symbol: census_later"),
    (WITH_DEPTH + EMPTY % "options", ",deph=1", "no key 'deph'; did you mean 'depth'"),
    (WITH_DEPTH + EMPTY % "options", ",colour=red", "no key 'colour'.*depth: how far"),
    (WITH_DEPTH + EMPTY % "options", ",depth=-1", "depth takes a whole number, not '-1'"),
    (WITH_DEPTH + EMPTY % "options", ",depth=99999999999G9", "depth takes a whole number"),
    (EMPTY % "", ",sample=0:5", "sample takes ON:OFF"),
    (EMPTY % "", ",sample=5", "sample takes ON:OFF"),
    ('static void start(void) { census_refuse("not on %s", "Mondays"); }' + EMPTY % ".start = start", "",
     "not on Mondays"),
    ("static void start(void) { *(volatile int *)8 = 1; }" + EMPTY % ".start = start", "", "`start`.*SIGSEGV"),
    ("static void start(void) { exit(0); }" + EMPTY % ".start = start", "", "exited in `start`"),
    ("__attribute__((constructor)) static void early(void) { abort(); }" + EMPTY % "", "", "being loaded"),
])
def test_an_unfit_plug_in_is_refused_before_the_program_runs(census, run_plugin, source, settings, advice):
    result = run_plugin(source, settings, status=125, command=["echo", "ran"])
    assert re.search(f"plugin.so: .*{advice}", result.stderr) and not result.stdout
    assert not (census.folder / "census.data").exists()


@pytest.mark.parametrize("name, advice", [
    ("./missing.so", "./missing.so: No such file"), ("dead-store", "did you mean 'dead-stores'"),
    ("qqq,key=1", "'qqq'; the bundled ones are dead-stores, footprint"), ("./text", "text: .*build it with cc -shared"),
    ("./tmp", "Is a directory"), ("", "no plug-in")])
def test_a_missing_plug_in_is_refused(census, name, advice):
    (census.folder / "text").write_text("no library\n" * 10)
    result = census.record("echo", "ran", flags=["--tool", name], status=125)
    assert re.search(advice, result.stderr) and not result.stdout


def test_a_path_may_have_commas_and_spaces(census):
    plugin = build_plugin(census.folder, COUNTER, name="a, b")
    census.record("sh", "-c", "cd / && exec true", flags=["--tool", f"{plugin.name},sample=5:0"])
    totals = census.json("report", "--metric", "counter:seen")["totals"]
    assert totals["seen"] == totals["instructions"]


# It waits for a long double, which the program writes once it has its own handlers.
CRASHER = r"""
static volatile int zero;
static int overflow(int depth) { volatile char room[512] = {depth}; return overflow(depth + 1) + room[1]; }
static void take(const CensusBatch *batch) {
  for (size_t i = 0; i < batch->count; i++)
    if (batch->accesses[i].size == 10) %s;
}
const CensusTool census_tool = {CENSUS_TOOL("crasher"), .wants = CENSUS_WRITE, .accesses = take};
"""
GUARDED = r"""
#include <signal.h>
#include <unistd.h>
volatile long double trigger;
static void handle(int number) { _exit(7); }
int main(int count, char **words) {
  sigset_t all;
  sigfillset(&all);
  signal(SIGSEGV, handle), signal(SIGABRT, handle);
  if (count > 1) sigprocmask(SIG_BLOCK, &all, 0);
  trigger = 1;
}
"""


@pytest.mark.parametrize("statement, arguments, cause", [
    ("*(volatile int *)8 = 1", [], r"SIGSEGV at plugin.so\+0x"), ("abort()", [], "SIGABRT"),
    ("zero = i / zero", [], "SIGFPE"), ("overflow(0)", [], "SIGSEGV"),
    ("*(volatile int *)8 = 1", ["block"], "SIGSEGV")])
def test_a_plug_in_that_crashes_is_named(census, build, run_plugin, statement, arguments, cause):
    result = run_plugin(CRASHER % statement, status=None, command=[build(GUARDED), *arguments])
    assert result.returncode == (139 if arguments else 125)
    report = census.json("report")
    for text in result.stderr, "\n".join(report["warnings"]):
        assert re.search(f"the plug-in .*plugin.so.* crashed with {cause}", text)
    assert not report["complete"] and report["totals"]["instructions"] > 0


def test_a_plug_in_that_exits_is_named(census, build, run_plugin):
    result = run_plugin(CRASHER % "exit(3)", status=3, command=[build(GUARDED)])
    assert "plugin.so exited with status 3" in result.stderr and not census.json("report")["complete"]


def test_the_program_s_own_abort_is_not_blamed_on_a_plug_in(census, build, run_plugin):
    result = run_plugin(COUNTER, status=134, command=[build("int main(void) { __builtin_abort(); }")])
    assert "plug-in" not in result.stderr
