"""The bundled tools on programs whose waste is known, with threads, processes, system calls and sampling."""
import pytest

from measure.pathed import build_with_spin
from tools.findings import by_key, findings, pairs

COUNT, THREADS = 10000, 4
BYTES = 8 * COUNT
KERNELS = f"""
#include <fcntl.h>
#include <sys/mman.h>
enum {{ COUNT = {COUNT}, THREADS = {THREADS} }};
typedef volatile long Array[COUNT];
Array arrays[THREADS];
KEEP void clear(Array a) {{ for (int i = 0; i < COUNT; i++) a[i] = 0; }}
KEEP void fill(Array a) {{ for (int i = 0; i < COUNT; i++) a[i] = i + 1; }}
KEEP void refill(Array a) {{ for (int i = 0; i < COUNT; i++) a[i] = i + 1; }}
KEEP void scan(Array a) {{ for (int i = 0; i < COUNT; i++) a[i]; }}
KEEP void rescan(Array a) {{ for (int i = 0; i < COUNT; i++) a[i]; }}
"""
AMONG = "clear fill refill scan rescan"
IN_THREADS = """
KEEP void *work(void *a) { fill(a), refill(a), scan(a), rescan(a); return NULL; }
int main(void) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)arrays[i]);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}
"""


@pytest.fixture
def record(census, build):
    return lambda tool, text: census.record(build_with_spin(build, KERNELS + text), flags=["--tool", tool])


@pytest.mark.parametrize("tool, pair, value", [
    ("dead-stores", ("fill", "refill"), BYTES),
    ("silent-stores", ("refill", "fill"), BYTES),
    ("redundant-loads", ("rescan", "scan"), BYTES),
])
def test_each_thread_wastes_its_own_array(census, record, tool, pair, value):
    record(tool, IN_THREADS)
    assert pairs(census, among=AMONG) == {pair: THREADS * value}
    assert pairs(census, "--thread", "2", among=AMONG) == {pair: value}


def test_footprints_of_threads(census, record):
    record("footprint", IN_THREADS)
    footprints = by_key(findings(census, "--thread", "2"), lambda row: row["path"][-1])
    assert [footprints[name] for name in ("fill", "refill", "scan", "rescan")] == [BYTES + 8] * 4  # and what ret reads
    assert footprints["work"] == BYTES + 24  # its own return address, rbx, and its callees' return address
    assert by_key(findings(census), lambda row: row["path"][-1])["fill"] == THREADS * (BYTES + 8)
    accessed = by_key(findings(census, "--metric", "accessed_bytes"), lambda row: row["path"][-1])
    assert accessed["scan"] == THREADS * (BYTES + 8)


def test_reuse_counts_a_thread_s_own_accesses(census, record):
    record("reuse,min-distance=100", IN_THREADS)
    rows = [row for row in findings(census) if row.get("object") == "arrays"]
    assert by_key(rows, lambda row: (row["path"][-1], row["other_path"][-1], row["distance"])) == {
        (*pair, 8192): THREADS * COUNT for pair in [("refill", "fill"), ("scan", "refill"), ("rescan", "scan")]}


def test_reuse_names_a_heap_object_by_its_allocation(census, record):
    record("reuse", "KEEP void *make(void) { return malloc(sizeof(Array)); }\n"
                    "int main(void) { long *a = make(); fill(a), scan(a); }")
    row, = (row for row in findings(census) if row["path"][-1] == "scan" and row["value"] == COUNT)
    assert (row["object_kind"], row["object_path"][-3:]) == ("heap", ["main", "make", "malloc"])


@pytest.mark.parametrize("tool, first, second, expected", [
    ("dead-stores", "fill(a)", "clear(a)", {("fill", "clear"): BYTES}),
    ("dead-stores", "fill(a)", "scan(a), clear(a)", {}),
    ("silent-stores", "fill(a)", "refill(a)", {("refill", "fill"): BYTES}),
    ("redundant-loads", "scan(a)", "rescan(a)", {("rescan", "scan"): BYTES}),
    ("redundant-loads", "scan(a)", "fill(a), rescan(a)", {}),
])
def test_one_thread_follows_another_through_a_lock(census, record, tool, first, second, expected):
    record(tool, f"""
        pthread_barrier_t barrier;
        void *work(void *a) {{ pthread_barrier_wait(&barrier); {second}; pthread_barrier_wait(&barrier); return a; }}
        int main(void) {{
          pthread_t thread;
          volatile long *a = arrays[0];
          pthread_barrier_init(&barrier, NULL, 2);
          pthread_create(&thread, NULL, work, (void *)a);
          {first};
          pthread_barrier_wait(&barrier), pthread_barrier_wait(&barrier);
          pthread_join(thread, NULL);
        }}""")
    assert pairs(census, among=AMONG) == expected


def test_a_store_that_the_kernel_reads_is_not_dead(census, record):
    record("dead-stores", """
        int main(void) {
          int file = open("/dev/zero", O_RDWR);
          fill(arrays[0]);
          write(file, (void *)arrays[0], sizeof(Array) / 4);
          clear(arrays[0]);
          read(file, (void *)arrays[0], sizeof(Array) / 2);
        }""")
    assert by_key(findings(census), lambda row: row["path"][-1] if row["path"][-1] in AMONG.split() else None) == {
        "fill": BYTES * 3 // 4, "clear": BYTES // 2}


@pytest.mark.parametrize("tool", ["dead-stores", "silent-stores", "redundant-loads"])
def test_new_memory_at_an_old_address_has_no_past(census, record, tool):
    record(tool, """
        int main(void) {
          long *a = NULL;
          for (int i = 0; i < 2; i++) {
            int flags = MAP_PRIVATE | MAP_ANONYMOUS | (a ? MAP_FIXED : 0);
            a = mmap(a, sizeof(Array), PROT_READ | PROT_WRITE, flags, -1, 0);
            if (%d) scan(a);
            fill(a);
          }
        }""" % (tool == "redundant-loads"))
    assert pairs(census, among=AMONG) == {}


def test_a_child_does_not_kill_its_parent_s_stores(census, record):
    record("dead-stores", """
        int main(void) {
          fill(arrays[0]);
          if (!fork()) clear(arrays[0]), refill(arrays[0]), _exit(0);
          wait(NULL);
          scan(arrays[0]);
        }""")
    assert pairs(census, among=AMONG) == {("clear", "refill"): BYTES}


def test_a_string_instruction_s_bytes(census, record):
    record("dead-stores", """
        void wipe(Array);
        FUNCTION(wipe, "mov $12345, %ecx; rep stosb; ret");
        int main(void) { wipe(arrays[0]), fill(arrays[0]); }""")
    assert pairs(census, among="wipe") == {("wipe", "fill"): 12345}


@pytest.mark.parametrize("tolerance, expected", [(0, {}), (1, {("look", "look"): 8 * 99})])
def test_floats_within_the_tolerance_are_equal(census, record, tolerance, expected):
    record(f"redundant-loads,tolerance={tolerance}", """
        volatile double value = 1;
        KEEP double look(void) { return value; }
        int main(void) { for (int i = 0; i < 100; i++) value = look() * 1.005; }""")
    assert pairs(census, among="look") == expected


LAPS = """
volatile long cell;
KEEP void laps(void) { for (int i = 0; i < 4000000; i++) %s; }
int main(void) { laps(); }
"""


@pytest.mark.parametrize("tool, step, metric, size", [
    ("dead-stores", "cell = i", "dead_bytes", 8),
    ("silent-stores", "cell = 0", "silent_bytes", 8),
    ("redundant-loads", "cell", "redundant_bytes", 8),
    ("reuse", "cell", "reuses", 1),
])
def test_bursts_see_their_part_and_keep_the_share(census, record, tool, step, metric, size):
    record(f"{tool},sample=100000:900000", LAPS % step)
    report = census.json("report", "--by", "finding")
    assert 300_000 <= sum(row["value"] for row in report["rows"] if row["path"][-1] == "laps") // size <= 500_000
    assert report["totals"][f"{metric}_share"] > 0.9
    assert any("sample" in warning for warning in report["warnings"])


def test_a_read_in_a_gap_makes_no_store_dead(census, record):
    record("dead-stores,sample=1500:2600",
           "int main(void) { for (int i = 0; i < 50; i++) fill(*arrays), scan(*arrays); }")
    assert pairs(census, among=AMONG) == {}


@pytest.mark.parametrize("tool, advice", [
    ("reuse,grain=3", "power of two"), ("redundant-loads,tolerance=101", "0 to 100")])
def test_a_bad_value_is_refused_before_the_program_runs(census, tool, advice):
    assert advice in census.record("touch", "ran", flags=["--tool", tool], status=125).stderr
    assert not (census.folder / "ran").exists()


def test_footprint_says_when_it_runs_out_of_memory(census, record):
    record("footprint,limit=1", "int main(void) { for (int i = 0; i < 100; i++) fill(malloc(sizeof(Array))); }")
    assert any("raise limit=1" in warning for warning in census.json("report", "--by", "finding")["warnings"])
