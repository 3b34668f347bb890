"""Marker NOPs, SSC marks, named regions and callgrind's requests, with totals from arithmetic."""
import pytest

from engine.counted import build_with_work, work_counts
from harness import ROOT, run
from measure.regions import build_bare, every_mode, record, regions, sizes, warnings

HEADERS = "#include <census/markers.h>\n#include <valgrind/callgrind.h>\n"
WORK = ["--focus", "work", "--focus", "leaf"]


def cost(*laps):
    return sum(work_counts(*laps).values())


@every_mode
def test_start_and_stop(census, build, mode):
    program = build_bare(build, """
        spin 10; nop; start; spin 2000; nop; start; stop; nop; stop
        mov $3, %r8d
     1: start; spin 5; stop; dec %r8d; jnz 1b
        quit""")
    record(census, mode, program, "--start-at", "marker", "--stop-at", "marker")
    assert regions(census) == [("region 1", 4003), ("region 2", 11), ("region 3", 11), ("region 4", 11)]
    assert census.counts("function", "--region", "3") == {"_start": 11}
    assert warnings(census) == ""
    record(census, mode, program)
    assert regions(census)[:2] == [("outside", 21 + 2 + 3 + 1 + 3 * 4 + 3), ("region 1", 4003)]
    record(census, mode, program, "--stop-at", "marker")
    assert sizes(census) == [21 + 2 + 4003, 11, 11, 11]


@every_mode
def test_emit_and_zero(census, build, mode):
    program = build_bare(build, "start; spin 1; wipe; spin 2; emit; spin 3; wipe; spin 4; emit; spin 5; stop; quit")
    record(census, mode, program, "--start-at", "marker")
    assert sizes(census) == [5 + 1, 9 + 1, 11]
    record(census, mode, program)
    assert regions(census) == [("outside", 1 + 4 + 8 + 4), ("region 1", 6), ("region 2", 10), ("region 3", 11)]


@every_mode
def test_ssc_marks(census, build, mode):
    program = build_bare(build, "ssc 7; spin 1; ssc 0x111; spin 10; ssc 7; ssc 222; spin 2; ssc 0x111; spin 3; quit")
    record(census, mode, program, "--start-at", "ssc:111", "--stop-at", "ssc:222")
    assert sizes(census) == [21 + 2 + 1, 7 + 3]


@every_mode
def test_threads_and_children_inherit(census, build, mode):
    program = build_with_work(build, HEADERS + r"""
        static pthread_barrier_t barrier;
        static void *earlier(void *laps) {
          pthread_barrier_wait(&barrier); work((long)laps); pthread_barrier_wait(&barrier); return 0;
        }
        static void child(void) { work(400); execl("/proc/self/exe", "again", "", NULL); }
        int main(int count, char **arguments) {
          if (count > 1) { work(4000); CENSUS_STOP(); work(2); return 0; }
          pthread_t old, new;
          pthread_barrier_init(&barrier, 0, 2);
          pthread_create(&old, 0, earlier, (void *)40000);
          work(2);
          CENSUS_START();
          pthread_create(&new, 0, work_in_thread, (void *)40);
          pthread_barrier_wait(&barrier); pthread_barrier_wait(&barrier);
          in_child(child);
          work(4);
          CENSUS_STOP();
          work(2);
          pthread_join(new, 0);
        }""")
    record(census, mode, program, "--start-at", "marker")
    assert sizes(census, *WORK) == [cost(4, 40, 400, 4000)]
    record(census, mode, program, "--start-at", "marker", "--all-threads")
    assert cost(4, 400, 4000, 40000) <= sizes(census, *WORK)[0] <= cost(4, 40, 400, 4000, 40000)


@every_mode
def test_named_regions_recur_and_nest(census, build, mode):
    program = build_with_work(build, HEADERS + r"""
        static void *laps(void *unused) {
          for (int i = 0; i < 2000; i++) {
            CENSUS_REGION("outer");
            work(2);
            char name[16];
            sprintf(name, "part %d", i % 40);
            CENSUS_REGION_BEGIN(name); work(4); CENSUS_REGION_END();
          }
          return unused;
        }
        static void child(void) { laps(0); }
        int main(void) {
          pthread_t thread;
          work(6);
          pthread_create(&thread, 0, laps, 0);
          laps(0);
          pthread_join(thread, 0);
          return in_child(child);
        }""")
    named = {"outer": 6000 * cost(2)} | {f"part {i}": 150 * cost(4) for i in range(40)}
    record(census, mode, program)
    assert dict(regions(census, *WORK)) == named | {"outside": cost(6)}
    outer, = census.rows("region", "--region", "outer")
    assert (outer["entries"], outer["threads"]) == (6000, 3)
    if "flat" not in mode:
        paths = [row for row in census.rows("path", "--region", "part 7") if row["path"][-2:] == ["laps", "work"]]
        assert sum(row["inclusive"] for row in paths) == 150 * cost(4)
        assert sum(row["calls"] for row in paths) == 150


@every_mode
def test_callgrind_requests(census, build, mode):
    program = build_with_work(build, HEADERS + r"""
        static volatile int phase;
        static void *spinner(void *unused) {
          phase = 1; while (phase == 1) sched_yield(); work(1000); phase = 3; return unused;
        }
        int main(void) {
          pthread_t thread;
          pthread_create(&thread, 0, spinner, 0);
          while (!phase) sched_yield();
          for (int i = 0; i < 300; i++) if (RUNNING_ON_VALGRIND) return 1;
          work(2);
          CALLGRIND_START_INSTRUMENTATION; work(4);
          CALLGRIND_ZERO_STATS; work(6); phase = 2; pthread_join(thread, 0);
          CALLGRIND_DUMP_STATS_AT("first"); work(8);
          CALLGRIND_TOGGLE_COLLECT; work(10);
          CALLGRIND_DUMP_STATS;
          CALLGRIND_TOGGLE_COLLECT; work(12);
          CALLGRIND_STOP_INSTRUMENTATION; work(14);
          CALLGRIND_DUMP_STATS_AT("last");
        }""")
    record(census, mode, program, "--start-at", "marker")
    assert regions(census, *WORK) == [("first", cost(6, 1000)), ("region 2", cost(8)), ("last", cost(12))]
    record(census, mode, program)
    assert regions(census, *WORK)[:2] == [("outside", cost(2, 4, 10, 14)), ("first", cost(6, 1000))]
    record(census, mode, program, "--start-at", "toggle")
    assert sizes(census, *WORK) == [cost(10)]


def test_zero_and_dump_alone(census, build):
    program = build_with_work(build, HEADERS + """
        int main(void) { work(2); CALLGRIND_ZERO_STATS; work(4); CALLGRIND_DUMP_STATS_AT("timed"); work(6); }""")
    census.record(program)
    assert regions(census, *WORK) == [("outside", cost(2, 6)), ("timed", cost(4))]


def test_limits_and_misuse_are_named(census, build):
    program = build_with_work(build, HEADERS + """
        int main(void) {
          CENSUS_REGION_END();
          CENSUS_REGION_BEGIN(NULL); work(4); CENSUS_REGION_END();
          for (int i = 0; i < 10500; i++) { CENSUS_START(); work(2); CENSUS_STOP(); }
        }""")
    census.record(program, flags=["--start-at", "marker"])
    found = regions(census, *WORK)
    assert (found[0], found[-1]) == (("unreadable name", cost(4)), ("later regions", 501 * cost(2)))
    assert "more than 10,000 regions" in warnings(census) and "in no named region" in warnings(census)


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++ -std=c++11 -masm=intel",
                                      "gcc -xc -DCENSUS_NO_MARKERS"])
def test_header_compiles_cleanly(tmp_path, compiler):
    text = """#include <census/markers.h>
        int main(void) {
          CENSUS_REGION("a"); CENSUS_REGION("b"); CENSUS_REGION_BEGIN("c"); CENSUS_REGION_END();
          CENSUS_START(); CENSUS_EMIT(); CENSUS_ZERO(); CENSUS_STOP(); CENSUS_SSC_MARK(0x111);
          return 0;
        }\n"""
    flags = ["-O2", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I", ROOT / "include"]
    run(*compiler.split(), *flags, "-", "-o", tmp_path / "program", input=text)
    run(tmp_path / "program")


def test_a_timed_call_stays_whole_across_regions(census, build):
    program = build("""
        #include <census/markers.h>
        volatile int sink;
        void spin(void) { for (int i = 0; i < 1000; i++) sink++; }
        void outer(void) { spin(); CENSUS_START(); spin(); CENSUS_STOP(); spin(); }
        int main(void) { outer(); }""")
    census.record(program, flags=["--trace", "-R", "outer"])
    [call], [function] = census.rows("call"), census.rows("function", "--focus", "outer")
    [path] = [row for row in census.rows("path") if row["name"] == "outer"]
    assert call["instructions"] == function["inclusive"]
    assert call["time_ns"] == function["min_ns"] == function["max_ns"]
    # Each region's part is rounded to whole nanoseconds.
    assert path["time_ns"] == function["time_ns"] == pytest.approx(call["time_ns"], abs=3)
