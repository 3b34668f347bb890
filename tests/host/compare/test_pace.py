"""A run whose work the clock decided has no verdict, and one that only tells the time is gated."""
import pytest

from harness import run

PRELUDE = """
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>
#ifdef __cplusplus
#include <algorithm>
#include <chrono>
using namespace std::chrono;
#endif
volatile long sink;
__attribute__((noinline)) void lap(void) { for (int i = 0; i < N; i++) sink += i; }
double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
"""

SIZED = {
    "deadline": "int main(void) { for (double end = now() + 0.01; now() < end;) lap(); }",
    "clock": "int main(void) { clock_t start = clock(); do lap(); while (clock() - start < CLOCKS_PER_SEC / 100); }",
    "timeval": """int main(void) {
        struct timeval a, b;
        gettimeofday(&a, 0);
        for (long i = 1;; i++) {
          lap();
          if (i % 64) continue;
          gettimeofday(&b, 0);
          if ((b.tv_sec - a.tv_sec) * 1000000 + b.tv_usec - a.tv_usec > 10000) break;
        } }""",
    "ticks": "int main(void) { for (unsigned long start = __rdtsc(); __rdtsc() - start < 10000000;) lap(); }",
    "doubling": """
        __attribute__((noinline)) double measure(long n) { double t = now(); while (n--) lap(); return now() - t; }
        int main(void) { for (long n = 1; measure(n) < 0.01;) n *= 2; }""",
    "estimate": """int main(void) {
        double start = now();
        lap();
        for (long n = 0.02 / (now() - start), i = 0; i < n; i++) lap(); }""",
    "helper": """
        double end;
        __attribute__((noinline)) int goes_on(void) { if (now() > end) return 0; return 1; }
        int main(void) { end = now() + 0.01; while (goes_on()) lap(); }""",
    "alarm": """
        volatile sig_atomic_t stops;
        void stop(int signal) { stops = 1; }
        int main(void) { signal(SIGALRM, stop); ualarm(20000, 0); while (!stops) lap(); }""",
    "sleeper": """
        volatile int stops, laps;
        void *work(void *unused) { while (!stops) lap(), laps++; return 0; }
        int main(void) {
          pthread_t t;
          pthread_create(&t, 0, work, 0);
          do usleep(20000); while (laps < 100);
          stops = 1;
          pthread_join(t, 0); }""",
    "switch": """int main(int count, char **words) {
        switch (count) {
          case 1: for (double end = now() + 0.01; now() < end;) lap(); break;
          case 2: return puts("a"); case 3: return getpid(); case 4: return rand(); case 5: return getuid();
          case 6: return getgid();
        } }""",
    "flag_on_the_stack": """
        struct shared { volatile int laps, stops; };
        void *work(void *argument) { for (struct shared *own = argument; !own->stops; own->laps++) lap(); return 0; }
        int main(void) {
          struct shared shared = {0};
          pthread_t t;
          pthread_create(&t, 0, work, &shared);
          do usleep(20000); while (shared.laps < 100);
          shared.stops = 1;
          pthread_join(t, 0); }""",
    "chrono": "int main() { auto end = steady_clock::now() + 10ms; while (steady_clock::now() < end) lap(); }",
    "chrono_timer": """
        struct Timer {
          high_resolution_clock::time_point start = high_resolution_clock::now();
          double seconds() const { return duration<double>(high_resolution_clock::now() - start).count(); }
        };
        int main() { for (Timer timer; timer.seconds() < 0.01;) lap(); }""",
}

FIXED = {
    "total": 'int main(void) { double t = now(); for (int i = 0; i < 500; i++) lap(); printf("%f\\n", now() - t); }',
    "best": """int main(void) {
        double best = 1e9, worst = 0;
        for (int i = 0; i < 500; i++) {
          double start = now();
          lap();
          double took = now() - start;
          if (took < best) best = took, printf("%d: %f\\n", i, took);
          if (took > worst) worst = took;
        }
        printf("%f %f\\n", best, worst); }""",
    "guard": "int main(void) { double end = now() + 500; for (int i = 0; i < 500 && now() < end; i++) lap(); }",
    "progress": """int main(void) {
        double last = now();
        for (int i = 0; i < 500; i++) { lap(); if (now() - last > 0.0002) last = now(), puts("."); } }""",
    "scaling": """int main(void) {
        for (int n = 1; n < 500; n *= 2) {
          double start = now();
          for (int i = 0; i < n; i++) lap();
          printf("%d %f\\n", n, now() - start);
        } }""",
    "short_wait": """int main(void) {
        for (double end = now() + 1e-5; now() < end;) continue;
        for (int i = 0; i < 500; i++) lap(); }""",
    "flag_after_a_sleep": """
        struct shared { volatile char is_ready; char text[501]; };
        void *work(void *text) { for (char *at = text; *at; at++) lap(); return 0; }
        int main(void) {
          struct shared shared = {0};
          for (int i = 0; i < 500; i++) shared.text[i] = 'x';
          pthread_t t;
          pthread_create(&t, 0, work, shared.text);
          usleep(1);
          shared.is_ready = 1;
          pthread_join(t, 0); }""",
    "seed": """int main(void) {
        unsigned long state = time(0);
        for (int i = 0; i < 500; i++) do lap(), state = state * 6364136223846793005 + 1; while (state >> 62 == 0); }""",
    "chrono": """int main() {
        nanoseconds best = hours(1);
        for (int i = 0; i < 500; i++) {
          auto start = steady_clock::now();
          lap();
          best = std::min<nanoseconds>(best, steady_clock::now() - start);
        }
        printf("%ld\\n", best.count()); }""",
}


def record(census, name, *command, flags=()):
    census.record(*command, flags=["--reproducible", "-o", name, *flags])


def check(census, *words, status):
    return census.run("check", *words, "--limit", "instructions=5%" if len(words) > 1 else "instructions=1T",
                      status=status).stderr


def record_both(census, build, source, *flags, language="c", options=()):
    for name, size in ("old", 1000), ("new", 4000):
        record(census, name, build(source, f"-DN={size}", "-w", "-pthread", *flags, language=language), flags=options)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", SIZED)
def test_a_loop_that_the_clock_ends(name, level, census, build):
    language = "cc" if "chrono" in name else "c"
    record(census, "new", build(PRELUDE + SIZED[name], "-DN=1000", "-w", "-pthread", level, language=language))
    assert "give it a fixed number of laps" in check(census, "new", status=2)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", FIXED)
def test_a_program_that_only_tells_the_time_is_gated(name, level, census, build):
    record_both(census, build, PRELUDE + FIXED[name], level, language="cc" if "chrono" in name else "c")
    check(census, "old", "old", status=0)
    check(census, "old", "new", status=1)


@pytest.mark.parametrize("flags, options", [
    (["-static"], []), (["-s"], []), ([], ["--flat"]), ([], ["--only-in", "lap"])])
def test_however_it_is_built_and_recorded(flags, options, census, build):
    for source, status in (SIZED["deadline"], 2), (FIXED["best"], 1):
        record_both(census, build, PRELUDE + source, "-O2", *flags, options=options)
        check(census, "old", "new", status=status)


@pytest.mark.parametrize("source, options", [
    ("""double times[100000];
        __attribute__((noinline)) int goes_on(int i) { return times[i] - times[i / 100000] < 0.01; }
        int main(void) { int i = 0; for (times[0] = now(); goes_on(i); times[++i] = now()) lap(); }""", []),
    ("double (*volatile timer)(void) = now; int main(void) { for (double t = timer(); timer() - t < 0.01;) lap(); }",
     ["--flat"]),
    ("""int main(void) {
        struct timespec t;
        do lap(), syscall(228, CLOCK_THREAD_CPUTIME_ID, &t); while (t.tv_nsec < 10000000); }""", []),
], ids=["array", "pointer", "syscall"])
def test_a_loop_that_shows_only_in_fewer_readings(source, options, census, build):
    record_both(census, build, PRELUDE + source, "-O2", options=options)
    census.run("baseline", "old", "-o", "base")
    for old in "old", "base":
        assert "fixed number of laps" in check(census, old, "new", status=2)
    check(census, "new", "old", status=0)


@pytest.mark.parametrize("laps, size, status", [(100, 4000, 2), (400, 4000, 1), (100, 1000, 0)])
def test_fewer_and_slower_calls_where_the_clock_is_not_watched(laps, size, status, census, build):
    for name, numbers in ("old", (400, 1000)), ("new", (laps, size)):
        program = build(PRELUDE + "int main(void) { for (int i = 0; i < %d; i++) lap(); }" % numbers[0],
                        f"-DN={numbers[1]}")
        census.record(program, flags=["-o", name, "--only-in", "lap"])
    check(census, "old", "new", status=status)


def test_a_script_that_drops_readings_and_gets_faster_passes(census):
    for name, readings, size in ("old", 400, 4000), ("new", 300, 100):
        source = f"import time\nfor _ in range({readings}): time.time(), sum(range({size}))"
        record(census, name, "/usr/bin/python3", "-S", "-c", source)
    check(census, "old", "new", status=0)
    assert "name an old run too" in check(census, "new", status=0)


def test_every_verdict_refuses_it_unless_told_otherwise(census, build):
    census.record("sh", "-c", f"{build(PRELUDE + SIZED['deadline'], '-DN=1000', name='timed')}; /bin/true; :")
    assert "a loop in main (timed.c:" in check(census, "census.data", status=2)
    assert "--fixed-work" in census.run("baseline", status=2).stderr
    census.run("merge", "-o", "merged", "census.data")
    check(census, "merged", status=2)
    census.run("check", "--limit", "instructions=1T", "--process", "true")
    census.run("baseline", "--fixed-work", "-o", "base")
    check(census, "base", "census.data", "--fixed-work", status=0)


@pytest.mark.parametrize("options", [[], ["--only-in", "sum"]], ids=["whole", "part"])
@pytest.mark.parametrize("setting, status", [("MinTime(0.01)", 2), ("Iterations(5000)", 1)])
def test_google_benchmark(setting, status, options, census, build):
    record_both(census, build, """
        #include <benchmark/benchmark.h>
        void sum(benchmark::State &state) {
          for (auto _ : state) for (int i = 0; i < N; i++) benchmark::DoNotOptimize(i);
        }
        BENCHMARK(sum)->%s;
        BENCHMARK_MAIN();""" % setting, "-O1", "-lbenchmark", language="cc", options=options)
    status = 2 if options else status  # then the harness is not seen
    assert ("Iterations(N)" in check(census, "old", "new", status=status)) == (status == 2)


def test_go(census):
    (census.folder / "sum_test.go").write_text("""package sum
        import ("testing"; "time")
        var sink int
        var kept []byte
        func lap() { for i := 0; i < 1000; i++ { sink += i }; kept = make([]byte, 10000) }
        func BenchmarkSum(b *testing.B) { for i := 0; i < b.N; i++ { lap() } }
        func TestDeadline(t *testing.T) { for start := time.Now(); time.Since(start) < 50*time.Millisecond; { lap() } }
        func TestTimers(t *testing.T) {
          ticker := time.NewTicker(time.Millisecond)
          for i := 0; i < 5000; i++ { lap() }
          <-ticker.C
        }""")
    run("go", "test", "-c", "-o", "sum.test", "sum_test.go", cwd=census.folder)
    for arguments, remedy in [("-test.run=^$ -test.bench=. -test.benchtime=20ms", "-benchtime=Nx"),
                              ("-test.run=^$ -test.bench=. -test.benchtime=100x", ""),
                              ("-test.run=Deadline", "a loop in"), ("-test.run=Timers", "")]:
        (census.folder / "run.sh").write_text(f"./sum.test {arguments}\n")
        census.record("sh", "run.sh")
        assert remedy in check(census, "census.data", status=2 if remedy else 0)


@pytest.mark.parametrize("script, status", [
    ("end = time.perf_counter() + 0.05\nwhile time.perf_counter() < end: lap()", 2),
    ("timeit.Timer(lap).autorange()", 2),
    ("print(timeit.repeat(lap, number=20, repeat=10))", 1),
])
def test_a_script_that_reads_the_clock_less_often(script, status, census):
    for name, size in ("old", 1000), ("new", 4000):
        source = f"import time, timeit\ndef lap(): sum(range({size}))\n{script}"
        record(census, name, "/usr/bin/python3", "-S", "-c", source)
    census.run("baseline", "old", "-o", "base")
    for old in "old", "base":
        assert ("read the clock" in check(census, old, "new", status=status)) == (status == 2)


@pytest.mark.parametrize("readings, status", [(250000, 2), (1000, 0)])
def test_pytest_that_watches_the_clock_as_its_benchmarks_do(readings, status, census):
    (census.folder / "pytest").write_text(f"import time\nfor _ in range({readings}): time.time()")
    census.record("/usr/bin/python3", "-S", "pytest", "-q")
    assert ("pedantic" in check(census, "census.data", status=status)) == (status == 2)


@pytest.mark.parametrize("laps, status", [([], 2), (["-n", "10"], 0)])
def test_timeits_command(laps, status, census):
    record(census, "new", "/usr/bin/python3", "-S", "-m", "timeit", "-r", "1", *laps, "sum(range(1000))")
    assert ("pass -n N" in check(census, "new", status=status)) == (status == 2)
