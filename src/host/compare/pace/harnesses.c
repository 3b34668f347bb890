// Knows a compiled harness by the code that works out its laps, and an interpreted one by its command.
#include "compare/pace/harnesses.h"

#include <string.h>

#include "base/text.h"

typedef struct {
  const char *name, *remedy;
  const char *driver;       // globs for a function that is on the path to each benchmark
  const char *sizers;       // for those that choose the laps, or their module
  const char *callee;       // if set, a sizer has done so only if it called this
  bool divides;             // if set, only if it ran a division
  const char *command;      // globs for a command that runs it
  const char *fixed;        // and for one that gives it the laps
  uint64_t least_readings;  // if set, the command runs it only if it read the clock so often
} Harness;

#define OWN_LOOP "it cannot be told a number of laps, so call the benchmark's body from a loop of your own"

static const Harness HARNESSES[] = {
    {"Google Benchmark", "give each benchmark ->Iterations(N), or from version 1.8 pass --benchmark_min_time=Nx",
     "benchmark::RunSpecifiedBenchmarks", "benchmark::internal::*|libbenchmark.so*", .callee = "lround|llround"},
    {"Go's testing.B", "pass -benchtime=Nx to `go test`, or -test.benchtime=Nx to its program", "testing.(\\*B).runN",
     "testing.(\\*B).launch|testing.predictN|testing.(\\*B).stopOrScaleBLoop", .divides = true,
     .command = "* -test.bench[= ]*|*go test* -bench[= ]*|*go test* --bench[= ]*", .fixed = "*benchtime[= ]*[0-9]x *"},
    {"Criterion", "pass --test, which runs each benchmark once", "criterion::benchmark_group::*|criterion::analysis::*",
     .sizers = "*criterion::routine::*::warm_up|*criterion::routine::Routine*::profile|criterion::analysis::estimates"},
    {"Rust's libtest", "run the benchmarks without --bench, which runs each once", "test::bench::benchmark",
     .sizers = "test::stats::winsorize"},
    {"Catch2", OWN_LOOP, "Catch::Benchmark::*", .sizers = "Catch::*::benchmarkStarting"},
    {"nanobench", "set epochIterations(N)", "ankerl::nanobench::Bench::run*",
     "ankerl::nanobench::detail::IterationLogic::*add|ankerl::nanobench::detail::IterationLogic::Impl::upscale|"
     "ankerl::nanobench::detail::IterationLogic::Impl::calc*NumIters",
     .divides = true},
    {"timeit", "pass -n N", .command = "*python* -m timeit *|*python* -mtimeit *",
     .fixed = "*timeit* -n[ 0-9]*|*timeit* --number[ =]*"},
    // Before it calibrates, it watches the clock for a second.
    {"pytest-benchmark", "use benchmark.pedantic, or pass --benchmark-disable", .command = "*pytest *|*py.test *",
     .least_readings = 200000},
    {"JMH", "use single shots, with -bm ss", .command = "* org.openjdk.jmh.*", .fixed = "* -bm ss *"},
};

static bool block_sizes(const RunCode *code, const Harness *harness, uint32_t block) {
  const Profile *profile = code->profile;
  uint32_t callee = code->blocks[block].callee;
  if (!code->counts[block].executions) return false;
  if (harness->callee && callee != PROFILE_NONE) {
    const ProfileFunction *function = &profile->functions.items[callee];
    return name_fits(function->names.name, harness->callee) ||
           (function->aliases && strstr(function->aliases, "lround"));
  }
  for (FlowCursor cursor = {.block = &profile->blocks.items[block]}; harness->divides && flow_next(&cursor);)
    if (cursor.flow.action == DATA_DIVIDES) return true;
  return !harness->callee && !harness->divides;
}

static bool has_sized(const RunCode *code, const Harness *harness) {
  const Profile *profile = code->profile;
  VECTOR_EACH(function, &profile->functions) {
    if (!harness->sizers || !code->functions[function - profile->functions.items].size) continue;
    if (!name_fits(function->names.name, harness->sizers) &&
        !name_fits(profile->modules.items[function->module].name, harness->sizers))
      continue;
    for (uint32_t i = 0; i < function->block_count; i++)
      if (block_sizes(code, harness, function->first_block + i)) return true;
  }
  return false;
}

// With --only-in and its like, a profile has the callers of what was counted, but nothing that they did.
static bool ran_uncounted(const Profile *profile, const Harness *harness) {
  bool is_caller = false;
  VECTOR_EACH(function, &profile->functions) {
    if (!harness->driver || !function->inclusive || !name_fits(function->names.name, harness->driver)) continue;
    if (function->instructions) return false;
    is_caller = true;
  }
  return is_caller;
}

// The run's command is whole, and a child's may have lost its options.
static bool has_command(const RunCode *code, const char *globs) {
  const Profile *profile = code->profile;
  if (!globs) return false;
  Text text = {0};
  VECTOR_EACH(word, &profile->command) text_add_format(&text, "%s ", *word);
  bool fits = text_fits(text_string(&text), globs);
  for (size_t i = 0; !fits && i < profile->scopes.count; i++) {
    text.count = 0;
    text_add_format(&text, "%s ", profile->processes.items[profile->scopes.items[i].process].command);
    fits = code->scopes[i] && text_fits(text_string(&text), globs);
  }
  VECTOR_FREE(&text);
  return fits;
}

bool harnesses_find(const RunCode *code, uint64_t readings, Error *why) {
  for (const Harness *harness = HARNESSES; harness < HARNESSES + COUNT_OF(HARNESSES); harness++) {
    // `census bench` knows its laps, whatever the command and the uncounted code were.
    bool is_fixed = code->profile->plan.bench || has_command(code, harness->fixed);
    if (has_sized(code, harness) ||
        (!is_fixed && readings >= harness->least_readings && has_command(code, harness->command)))
      return !error_set(why, "%s chose its number of laps by the clock; %s", harness->name, harness->remedy);
    if (!is_fixed && ran_uncounted(code->profile, harness))
      return !error_set(why, "%s may have chosen its number of laps by the clock, in code that was not counted; %s",
                        harness->name, harness->remedy);
  }
  return false;
}
