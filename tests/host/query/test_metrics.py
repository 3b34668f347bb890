"""Every metric goes through every command, and each gives the same total."""
import base64
import json
import re
import subprocess
import zlib

import pytest

from harness import BUILD, ROOT, Census, compile_program, run

SOURCE = """
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
volatile char *volatile block;
volatile double sum;
char cleared[500];
__attribute__((noipa)) void work(int count) {
  for (int i = 0; i < count; i++) {
    block = malloc(64);
    block[0] = 1;
    block[0] = 2;
    free(block = malloc(8));
    sum += getppid();
  }
  char *at = cleared;
  __asm__ volatile("rep stosb" : "+D"(at), "+c"(count) : "a"(0) : "memory");
}
static void *in_thread(void *count) { work((long)count); return 0; }
int main(int count, char **words) {
  pthread_t thread;
  pthread_create(&thread, 0, in_thread, (void *)atol(words[1]));
  pthread_join(thread, 0);
  work(2 * atoi(words[1]));
}"""
PLUGIN = """
#include <census/tool.h>
static CensusMetric wide, line;
static void start(void) { wide = census_metric("Wide", "accesses"), line = census_metric("line", "accesses"); }
static uint32_t choose(const CensusInstruction *instruction) { return CENSUS_MEMORY; }
static void take(const CensusBatch *batch) {
  for (size_t i = 0; i < batch->count; i++)
    census_add(batch->accesses[i].size >= 8 ? wide : line, batch->accesses[i].context, 1);
}
const CensusTool census_tool = {CENSUS_TOOL("widths"), .wants = CENSUS_MEMORY, .start = start, .choose = choose,
                                .accesses = take};"""
METRICS = ["instructions", "time", "calls", "allocations", "bytes", "peak_bytes", "temporary", "lost_bytes",
           "rep_iterations", "syscalls", "memory_reads", "memory_writes", "branches", "flops", "bytes_read",
           "bytes_written", "dead_bytes", "Wide", "cycles", "execution_cycles", "memory_cycles", "branch_cycles",
           "kernel_cycles", "l1i_misses", "l1d_misses", "l2_misses", "ll_misses", "tlb_misses", "branch_misses",
           "page_faults"]
SHARED_AMONG_PATHS = {"rep_iterations", "syscalls", "memory_reads", "memory_writes", "branches", "flops", "cycles",
                      "execution_cycles", "memory_cycles"}
SHARED_AMONG_LINES = {"time", "bytes_read", "bytes_written"}
SIZES = [10, 20, 40, 80]
pytestmark = pytest.mark.xdist_group("metrics")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """census.data is the largest of the runs in sizes/. `totals` has the figure of each metric in it."""
    census = Census(tmp_path_factory.mktemp("metrics"))
    (census.folder / "sizes").mkdir()
    (census.folder / "m.c").write_text(SOURCE)
    (census.folder / "widths.c").write_text(PLUGIN)
    program = compile_program(census.folder / "m.c", census.folder / "m", "-O1", "-pthread", "-w")
    plugin = compile_program(census.folder / "widths.c", census.folder / "widths.so", "-shared", "-fPIC")
    flags = ["--cycles", "--heap", "--data", "--tool", "dead-stores", "--tool", plugin, "--time", "-R", "work"]
    for size in SIZES:
        census.record(program, size, flags=[*flags, "--param", f"n={size}", "-o", f"sizes/{size}.data"])
    (census.folder / "census.data").symlink_to(f"sizes/{SIZES[-1]}.data")
    census.totals = {row["name"]: row["total"] for row in census.rows("metric")}
    return census


def key_of(metric):
    return "time_ns" if metric == "time" else metric


def test_the_profile_lists_them_all(recorded):
    assert set(recorded.totals) == {*METRICS, "line", *(f"data_{level}_misses" for level in ("l1d", "l2", "ll", "tlb"))}
    assert all(recorded.totals.values())
    assert recorded.totals["syscalls"] == sum(row["calls"] for row in recorded.rows("syscall"))
    assert recorded.totals["flops"] == 3 * SIZES[-1]


@pytest.mark.parametrize("metric", METRICS)
def test_every_view_has_the_total(recorded, metric):
    total, key = recorded.totals[metric], key_of(metric)
    views = [["report", "--by", by] for by in ("function", "module", "line", "path", "thread", "process", "region")]
    for view in [*views, ["report", "--own-code"], ["tree", "--bottom-up", "--depth", "1"]]:
        result = recorded.json(*view, "--metric", metric)
        assert sum(row.get("value", 0) for row in result["rows"]) == total == result["totals"][key], view
        assert all(row.get(f"own_{key}", row.get(key)) == row.get("value") for row in result["rows"]), view
    roots = recorded.json("tree", "--depth", "1", "--metric", metric)["rows"]
    assert sum(row[f"inclusive_{key}"] for row in roots) == sum(row["inclusive"] for row in roots) == total

    work, = recorded.rows("function", "--focus", "work", "--metric", metric) or [{"value": 0, "inclusive": 0}]
    callers = recorded.json("callers", "work", "--metric", metric)["rows"]
    assert sum(row["inclusive"] for row in callers) == work["inclusive"]
    in_lines = sum(row["value"] for row in recorded.rows("line", "--focus", "work", "--metric", metric))
    for by in "block", "instruction":
        assert sum(row["value"] for row in recorded.rows(by, "--focus", "work", "--metric", metric)) == in_lines, by
    listing = recorded.json("annotate", "work", "--metric", metric)["rows"]
    assert sum(row.get(key, 0) for row in listing if row["kind"] == "instruction") == in_lines


@pytest.mark.parametrize("metric", METRICS)
def test_what_is_shared_out_says_so(recorded, metric):
    for view, shared in (["tree"], SHARED_AMONG_PATHS), (["report", "--by", "line"], SHARED_AMONG_LINES):
        warnings = recorded.json(*view, "--metric", metric)["warnings"]
        if view == ["tree"]:  # an inlined frame has a share of its function, whatever the metric
            warnings = [warning for warning in warnings if "not counted by call path" in warning]
        assert any("shared out" in warning for warning in warnings) == (metric in shared), view


@pytest.mark.parametrize("metric", METRICS)
def test_every_comparison_has_the_total(recorded, metric):
    total, old = recorded.totals[metric], f"sizes/{SIZES[0]}.data"
    before, = [row["total"] for row in recorded.rows("metric", "-i", old, "--metric", metric)]
    recorded.run("baseline", old, "--metric", metric, "-o", f"{metric}.txt")
    for base, by in (old, "function"), (old, "module"), (old, "path"), (old, "line"), (f"{metric}.txt", "function"):
        result = recorded.json("diff", base, "census.data", "--by", by, "--metric", metric)
        assert (result["totals"]["old"], result["totals"]["new"]) == (before, total)
        assert sum(row["change"] for row in result["rows"]) == total - before, by
    for base in old, f"{metric}.txt":
        recorded.run("check", base, "census.data", "--limit", f"{metric}={total}", "--limit", f"{metric}=+{total}")
        breach, = recorded.json("check", base, "census.data", "--limit", f"{metric}={total - 1}", status=1)["rows"]
        assert (breach["old"], breach["new"]) == (before, total)
    recorded.run("check", "--function-limit", f"inclusive_{metric}={total}")
    assert sum(row["cost"] for row in recorded.json("growth", "sizes", "--metric", metric)["rows"]) == total


@pytest.mark.parametrize("metric", METRICS)
def test_every_export_has_the_total(recorded, metric):
    def export(name):
        return recorded.run("export", "--format", name, "--metric", metric).stdout

    total = recorded.totals[metric]
    assert sum(int(line.rsplit(" ", 1)[1]) for line in export("folded").splitlines()) == total
    assert sum(json.loads(export("speedscope"))["profiles"][0]["weights"]) == total
    assert export("callgrind").split()[-2:] == ["totals:", str(total)]
    for name in "dot", "pprof", "hpcrun", "perun":
        recorded.run("export", "--format", name, "--metric", metric, stdout=subprocess.DEVNULL)


def test_the_page_has_the_totals(recorded):
    page = recorded.run("html", "-o", "-").stdout
    parts = {name: json.loads(zlib.decompress(base64.b64decode(text)) if kind == "zlib" else text)
             for kind, name, text in re.findall(r'<script type="application/(\w+)" id="(.*?)\.part">(.*?)<', page)}
    names = [metric["name"].split(":")[-1] for metric in parts["run"]["metrics"]]
    assert {name: parts[f"0/tree/{index}"]["nodes"][2] for index, name in enumerate(names)} == recorded.totals


def test_the_library_has_the_totals(recorded):
    dump = compile_program(ROOT / "tests/host/output/libcensus/dump.c", recorded.folder / "dump", f"-L{BUILD}/lib",
                           f"-Wl,-rpath,{BUILD}/lib", "-lcensus")
    root, = [json.loads(line) for line in run(dump, recorded.folder / "census.data").stdout.splitlines()
             if line.startswith('{"id": 0,')]
    assert {name: root[name][1] for name in recorded.totals} == recorded.totals


def test_a_list_gives_the_columns_of_each(recorded):
    names, old = ["syscalls", "bytes", "instructions"], f"sizes/{SIZES[0]}.data"
    listed = ["--metric", ", ".join(names).upper()]

    def figures(command, key, *options):
        rows = recorded.json(*command, *options)["rows"]
        return sorted((str(row.get("path", row.get("name"))), row[key]) for row in rows if row.get(key))

    for name in names:
        for view in ["report"], ["report", "--by", "path"], ["callees", "work"]:
            for key in name, f"inclusive_{name}":
                assert figures(view, key, *listed) == figures(view, key, "--metric", name), view
        for by in "function", "line", "path":
            view = ["diff", old, "census.data", "--by", by]
            assert figures(view, name, *listed) == figures(view, "change", "--metric", name), by
        assert figures(["growth", "sizes"], name, *listed) == figures(["growth", "sizes"], "cost", "--metric", name)
        result = recorded.json("check", old, "census.data", "--limit", "calls=1", *listed, status=1)
        assert result["rows"][0][f"new_{name}"] == result["totals"][f"new_{name}"] == recorded.totals[name]
    totals = recorded.run("export", "--format", "callgrind", *listed).stdout.split()[-3:]
    assert totals == [str(recorded.totals[name]) for name in names]
    for name in "folded", "dot", "perun":
        assert "one metric, not a list" in recorded.run("export", "--format", name, *listed, status=2).stderr


def test_a_name_that_is_taken(recorded):
    rows = recorded.rows("line", "--focus", "work", "--metric", "line,instructions")
    assert sum(row["own_line"] for row in rows) >= 6 * SIZES[-1] and all(8 <= row["line"] <= 18 for row in rows)
    recorded.run("baseline", "-o", "all.txt")
    assert recorded.json("diff", "all.txt", "--metric", "line")["totals"]["old"] == recorded.totals["line"]


@pytest.mark.parametrize("metric, option", [("calls", "--flat"), ("time", "--time"), ("lost_bytes", "--heap"),
                                            ("bytes_read", "--data"), ("cycles", "--cycles"),
                                            ("dead_bytes", "--tool dead-stores"),
                                            ("sycalls", "did you mean 'syscalls'")])
def test_what_was_not_recorded_names_its_option(census, metric, option):
    census.record("true", flags=["--flat"])
    for command in [["report"], ["annotate", "main"], ["diff", "census.data"], ["baseline"], ["html"],
                    ["export", "--format", "callgrind"], ["check", "--limit", "instructions=1G"]]:
        assert option in census.run(*command, "--metric", metric, status=2).stderr, command
    assert option in census.run("check", "--limit", f"{metric}=1", status=2).stderr


def test_the_free_metrics_are_what_the_code_says(census, build):
    census.record(build("""
        .intel_syntax noprefix
        .lcomm data, 4096
        .globl _start
        .type _start, @function
        _start:
          mov ebx, 10
        1:
          add qword ptr [data], 1  # a read and a write
          lea rax, [data]          # neither
          mulpd xmm0, [data + 16]  # a read, and 2 flops
          call leaf                # a write and a branch
          dec ebx
          jnz 1b
          lea rsi, [data]; lea rdi, [data + 100]; mov ecx, 7
          rep movsb                # 7 reads and 7 writes
          rep stosb                # none
          mov eax, 60; xor edi, edi; syscall
        .type leaf, @function
        leaf:
          mov eax, 110; syscall
          ret                      # a read and a branch
        """, "-nostdlib", "-static", language="S"))
    assert {row["name"]: row["total"] for row in census.rows("metric")} == {
        "instructions": 99, "calls": 11, "rep_iterations": 7, "syscalls": 11, "memory_reads": 37, "memory_writes": 27,
        "branches": 30, "flops": 20}
