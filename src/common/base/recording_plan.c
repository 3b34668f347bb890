// The table of recording options, and what each implies.
#include "base/recording_plan.h"
#include <string.h>
#include "base/cpu_level.h"

#define FLAG(name, member, option_traits) \
  name, 0, OPTION_FLAG, offsetof(RecordingPlan, member), .traits = (option_traits)
#define VALUE(name, type, member, option_traits) \
  name, 0, type, offsetof(RecordingPlan, member), .traits = (option_traits)

enum { TRANSLATED = OPTION_KEPT, ANY_MODE = OPTION_KEPT | OPTION_WITH_PROBES, NOT_KEPT = 0 };

const char *const label_part_names[] = {"", "file", "line", "return", "args", NULL};

static const char *label_name(unsigned index) { return label_part_names[index]; }
static const char *cpu_name(unsigned index) { return index ? cpu_level_name(index) : "host"; }

static const char *coverage_name(unsigned index) {
  static const char *const names[] = {"none", "function", "block", NULL};
  return names[index];
}

const Option plan_counting_options[] = {
    {FLAG("flat", flat, ANY_MODE), .help = "block and branch counts only, without call paths: the fastest mode",
     .brief = "no call paths: the fastest mode"},
    {FLAG("no-children", no_children, ANY_MODE), .help = "children run natively and are not counted"},
    {FLAG("script-frames", script_frames, TRANSLATED),
     .help = "the functions of Python 3.12 or later and of node, and Java's compiled methods, become frames",
     .brief = "name the functions of Python, node and Java"},
    {FLAG("predicates", predicates, TRANSLATED),
     .help = "how often each conditional move and REP had a true condition"},
    {FLAG("per-path", per_path, TRANSLATED), .help = "count each block on each call path; slower"},
    {0},
};

const Option plan_argument_options[] = {
    {FLAG("keep-arguments", keep_arguments, NOT_KEPT),
     .help = "keep all of each process's arguments, secrets included, and not only the names of files"},
    {0},
};

const Option plan_heap_options[] = {
    {FLAG("heap", heap, TRANSLATED),
     .help = "allocations, the peak and leaks, for `census heap`; with --trace, each call of an allocator too; it "
             "overrides --flat",
     .brief = "allocations, the peak and leaks"},
    {0},
};

const Option plan_access_options[] = {
    {FLAG("data", data, TRANSLATED),
     .help = "bytes read and written per variable, allocation path and stack, for `report --by object`; implies --heap",
     .brief = "bytes read and written in each data object"},
    {0},
};

const Option plan_cycle_options[] = {
    {FLAG("cycles", cycles, TRANSLATED),
     .help =
         "estimate cycles, and count the misses of caches and branches, on a fixed model of a machine; it overrides "
         "--flat, and the other options here imply it",
     .brief = "estimated cycles, cache and branch misses"},
    {0},
};

const Option plan_steadiness_options[] = {
    {FLAG("reproducible", reproducible, TRANSLATED),
     .help = "the same addresses, random bytes, clocks and order of threads in every run, and --cpu x86-64-v3 where "
             "the host has it. "
             "Keys that the program makes are not secret",
     .brief = "the same counts in every run, for CI"},
    {VALUE("cpus", OPTION_NUMBER, cpus, TRANSLATED), .value = "N",
     .help = "show the program this many processors (default: 2); implies --reproducible"},
    {VALUE("seed", OPTION_NUMBER, seed, NOT_KEPT), .value = "N",
     .help = "another order of threads and other random bytes (default: 0); implies --reproducible"},
    {FLAG("parallel", parallel, TRANSLATED),
     .help = "with --reproducible, threads and processes run at once on the real processors, so their counts can vary"},
    {VALUE("cpu", OPTION_CHOICE, cpu, TRANSLATED), .value = "LEVEL", .help = "show the program one fixed processor",
     .choices = cpu_name},
    {0},
};

const Option plan_region_options[] = {
    {FLAG("all-threads", all_threads, TRANSLATED),
     .help = "a start, stop, emit or zero acts on every thread of its process"},
    {FLAG("as-valgrind", as_valgrind, TRANSLATED),
     .help = "RUNNING_ON_VALGRIND is 1, for a harness that makes callgrind's requests only then"},
    {0},
};

const Option plan_timing_options[] = {
    {FLAG("time", time, ANY_MODE),
     .help = "time the selected functions; each option here, and each that selects, implies it",
     .brief = "time functions too"},
    {FLAG("args", args, ANY_MODE), .help = "keep their calls with the values of the arguments; needs debug data"},
    {FLAG("trace", trace, ANY_MODE), .help = "keep every call of them, with its start and its time"},
    {FLAG("time-loops", time_loops, ANY_MODE), .help = "time their loops"},
    {FLAG("time-blocks", time_blocks, ANY_MODE), .help = "time their blocks"},
    {VALUE("max-calls", OPTION_NUMBER, max_calls, NOT_KEPT), .value = "N",
     .help = "keep at most this many calls (default: 1,000,000)"},
    {0},
};

const Option plan_probe_options[] = {
    {FLAG("probe", probe, ANY_MODE),
     .help = "run natively, and patch the selected functions to time them; each option here implies it",
     .brief = "run natively, and only time functions"},
    {0},
};

const Option plan_coverage_options[] = {
    {VALUE("coverage", OPTION_CHOICE, coverage, ANY_MODE), .value = "KIND",
     .help = "also count these, for `census coverage`; functions of every size are then selected",
     .choices = coverage_name},
    {0},
};

// The command line gives this one among the options that select functions.
static const Option label_options[] = {{VALUE("label", OPTION_SET, labels, ANY_MODE), .choices = label_name}, {0}};

// `census bench` sets this one.
static const Option bench_options[] = {{FLAG("bench", bench, TRANSLATED)}, {0}};

static const Option *const TABLES[] = {plan_heap_options,     plan_access_options,     plan_counting_options,
                                       plan_argument_options, plan_steadiness_options, plan_region_options,
                                       plan_timing_options,   plan_probe_options,      plan_coverage_options,
                                       label_options,         plan_cycle_options,      bench_options};

#define EACH_KEPT_OPTION(option)                            \
  for (size_t table = 0; table < COUNT_OF(TABLES); table++) \
  EACH_OPTION(option, TABLES[table]) if ((option)->traits & OPTION_KEPT)

void recording_plan_settle(RecordingPlan *plan) {
  plan->heap |= plan->data;
  plan->reproducible |= plan->cpus.given | plan->seed.given;
  plan->parallel &= plan->reproducible;
  if (!plan->parallel && plan->cpus.value == PLAN_DEFAULT_CPUS) plan->cpus = (OptionalNumber){0};
  plan->probe |= plan->coverage != COVERAGE_NONE;
  // With the heap, --trace alone is for the allocators.
  plan->is_timed =
      plan->time || plan->args || plan->time_loops || plan->time_blocks || plan->probe || (plan->trace && !plan->heap);
  plan->keeps_calls = plan->is_timed && (plan->args || plan->trace);
  plan->keeps_allocator_calls = plan->heap && plan->trace;
  if (plan->is_timed || plan->heap || plan->has_tools || plan->cycles) plan->flat = false;
}

void recording_plan_spell(const RecordingPlan *plan, Words *words, Arena *arena) {
  EACH_KEPT_OPTION(option) option_spell(option, plan, words, arena);
}

RecordingPlan recording_plan_read(const char *const *words, size_t count) {
  RecordingPlan plan = {0};
  Error ignored;
  for (size_t i = 0; i < count; i++) {
    if (strncmp(words[i], "--", 2) != 0) continue;
    const char *name = words[i] + 2, *end = strchrnul(name, '=');
    EACH_KEPT_OPTION(option) {
      if (strlen(option->name) == (size_t)(end - name) && strncmp(option->name, name, (size_t)(end - name)) == 0)
        option_store(option, &plan, *end ? end + 1 : NULL, &ignored);
    }
  }
  recording_plan_settle(&plan);
  return plan;
}

bool recording_plan_is_within(const RecordingPlan *plan, const RecordingPlan *allowed) {
  EACH_KEPT_OPTION(option) {
    if (option_is_given(option, plan) && !option_is_given(option, allowed)) return false;
  }
  return !plan->has_tools;
}
