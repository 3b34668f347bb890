// A suite of Google Benchmark. MORE adds benchmarks, changes their order, and makes one slower.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

// 2 * n + 1 instructions.
extern "C" void spin(long n);
asm(".text\n.type spin, @function\nspin: dec %rdi\n jnz spin\n ret\n.size spin, . - spin");

// NOLINTBEGIN(clang-analyzer-deadcode.DeadStores): the harness's loop has a variable that nothing reads
static void sized(benchmark::State &state) {
  spin(5000);
  for (auto _ : state) spin(state.range(0));
  spin(7000);
}

static void paused(benchmark::State &state) {
  for (auto _ : state) {
    spin(100);
    state.PauseTiming();
    spin(9000);
    state.ResumeTiming();
    spin(200);
  }
}

static void lazy(benchmark::State &state) {
  static long work = 9000;
  for (auto _ : state) {
    spin(work);
    work = 10;
  }
}

// Its count goes by the free chunks that it finds, and by their alignment.
static void allocates(benchmark::State &state) {
  void *blocks[300];
  for (auto _ : state) {
    for (size_t i = 0; i < 300; i++) benchmark::DoNotOptimize(blocks[i] = memset(malloc(7 * i + 1), 1, 7 * i + 1));
    for (void *block : blocks) free(block);
  }
}

struct Fixture : benchmark::Fixture {
  void SetUp(benchmark::State & /*state*/) override { spin(9000); }
};

#ifdef MORE
static void crashes(benchmark::State &state) {
  for (auto _ : state) abort();
}

static void complains(benchmark::State &state) { state.SkipWithError("no \"disk\""); }

BENCHMARK(sized)->Name("an added one, whose name is too long for a string's own buffer")->Arg(1);
BENCHMARK(crashes);
BENCHMARK(complains);
BENCHMARK(allocates);
enum { STEPS = 2000 };
#else
enum { STEPS = 1000 };
#endif

BENCHMARK_F(Fixture, changed)(benchmark::State &state) {
  for (auto _ : state)
    for (int i = 0; i < STEPS; i++) benchmark::DoNotOptimize(i);  // the slower line
}

// NOLINTEND(clang-analyzer-deadcode.DeadStores)

BENCHMARK(sized)->Arg(100)->Iterations(7);
BENCHMARK(sized)->Arg(200)->Threads(3);
BENCHMARK(sized)->Arg(300)->MinTime(2);
BENCHMARK(paused)->Name("a|<b, c>*(d)[1]\"e\"");
BENCHMARK(lazy);
#ifndef MORE
BENCHMARK(allocates);
#endif

int main(int count, char **words) {
  puts("a banner");
  benchmark::Initialize(&count, words);
  benchmark::RunSpecifiedBenchmarks();
}
