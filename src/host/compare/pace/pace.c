// Asks the harnesses and the machine code, and counts the readings that neither explains.
#include "compare/pace/pace.h"

#include <inttypes.h>
#include <sys/param.h>

#include "compare/pace/deadlines.h"
#include "compare/pace/harnesses.h"
#include "profile/counts.h"

enum { LEAST_READINGS = 8, LEAST_FALL = 2, READINGS_FOR_EACH_WAIT = 4 };
// A calibration takes fewer readings than this, and its count may follow them by chance.
enum { READINGS_OF_A_JOB = 200 };
static const double MOST_DISPROPORTION = 0.25;
// Machine code has had its loops searched, so it takes more to suspect it: a clear fall, in a run no larger than
// before.
enum { LEAST_OWN_READINGS = 50 };
static const double MOST_OWN_LAPS = 0.9, MOST_OWN_WORK = 1.5;

// V8 has timers of its own, so only these count: they are behind Date.now, performance.now and process.hrtime.
static const char SCRIPTS_CLOCKS[] =
    "v8::internal::JSDate::CurrentTimeValue|node::performance::*PerformanceNow|node::process::*::SlowNumber|"
    "node::process::*::FastNumber|node::process::*::SlowBigInt|node::process::*::FastBigInt";
static const char JAVAS_CLOCKS[] =
    "JVM_NanoTime|JVM_CurrentTimeMillis|JVM_GetNanoTimeAdjustment|os::javaTimeNanos|os::javaTimeMillis";
static const char WAITS[] = "futex|epoll_*wait*|poll|ppoll|select|pselect6|nanosleep|clock_nanosleep";

// What one thread did.
typedef struct {
  bool is_script;
  uint64_t in_vdso, in_kernel, of_usage, waits;
  uint64_t by_own_code;
  uint64_t unknown_calls, clock_entries;  // of the program's own code; of the clock's busiest function
} Readings;

static bool is_clock(const RunCode *code, uint32_t function) {
  return function != PROFILE_NONE && code->functions[function].role && code->functions[function].role < ROLE_SLEEPS;
}

static void add_block(const RunCode *code, uint32_t block, uint64_t executions, Readings *readings) {
  const Profile *profile = code->profile;
  const BlockFacts *facts = &code->blocks[block];
  uint32_t function = profile->blocks.items[block].function;
  uint32_t kind = profile->modules.items[profile->functions.items[function].module].kind;
  if (kind == MODULE_VDSO && facts->flow == FLOW_RETURN) readings->in_vdso += executions;
  if (kind == MODULE_GENERATED && facts->callee != PROFILE_NONE &&
      name_fits(profile->functions.items[facts->callee].names.name, JAVAS_CLOCKS))
    readings->by_own_code += executions;
  if (is_clock(code, function) && block == run_code_entry_block(code, function))
    readings->clock_entries = MAX(readings->clock_entries, executions);
  if (!run_code_is_own(code, function)) return;
  if (facts->reads_ticks || is_clock(code, facts->callee)) readings->by_own_code += executions;
  if (flow_is_call(facts->flow) && facts->callee == PROFILE_NONE) readings->unknown_calls += executions;
}

// A thread that waits about as often as it reads the clock is keeping time-outs.
static uint64_t beyond_waits(const Readings *readings, uint64_t count) {
  return count > READINGS_FOR_EACH_WAIT * readings->waits ? count : 0;
}

static void add_thread(const RunCode *code, const ProfileScope *scope, const bool *interpreters, Pace *pace) {
  const Profile *profile = code->profile;
  Readings own = {0};
  for (CountReader reader = counts_read(scope->blocks); counts_next(&reader);) {
    own.is_script |= interpreters[profile->functions.items[profile->blocks.items[reader.count.index].function].module];
    add_block(code, (uint32_t)reader.count.index, reader.count.count, &own);
  }
  for (CountReader reader = counts_read(scope->tallies); counts_next(&reader);) {
    const char *name = profile->tallies.items[reader.count.index].name;
    if (name && name_fits(name, "times|getrusage")) own.of_usage += reader.count.count;
    if (name && name_fits(name, "clock_gettime|gettimeofday")) own.in_kernel += reader.count.count;
    if (name && name_fits(name, WAITS)) own.waits += reader.count.count;
  }
  if (own.is_script) pace->readings += beyond_waits(&own, own.in_vdso + own.of_usage);
  uint64_t indirect = MIN(own.unknown_calls, own.clock_entries), raw = own.in_vdso ? 0 : own.in_kernel;
  uint64_t count = MAX(own.by_own_code, MAX(indirect, raw));
  *(beyond_waits(&own, count) ? &pace->own_readings : &pace->own_time_outs) += count;
}

static bool has_unseen_readings(const Profile *profile) {
  if (profile->plan.reproducible) return false;
  VECTOR_EACH(option, &profile->options) if (text_fits(*option, "--only-in*|--start-at*|--stop-at*")) return true;
  return false;
}

static Pace count_readings(const RunCode *code) {
  const Profile *profile = code->profile;
  Pace pace = {.instructions = code->instructions};
  bool *interpreters = memory_zeroed(profile->modules.count, sizeof *interpreters);
  for (size_t i = 0; i < profile->modules.count; i++)
    interpreters[i] = module_is_interpreter(&profile->modules.items[i]);
  VECTOR_EACH(scope, &profile->scopes) {
    if (code->scopes[scope - profile->scopes.items]) add_thread(code, scope, interpreters, &pace);
  }
  VECTOR_EACH(process, &profile->processes) pace.readings += profile->plan.bench ? 0 : process->uncounted_readings;
  for (uint32_t i = 0; i < profile->functions.count; i++)
    if (code->functions[i].role == ROLE_RUNTIME && name_fits(profile->functions.items[i].names.name, SCRIPTS_CLOCKS))
      pace.readings += run_code_entries(code, i);
  if (has_unseen_readings(profile)) VECTOR_EACH(region, &profile->regions) pace.own_readings += region->entries;
  free(interpreters);
  return pace;
}

static bool blame_loop(const Profile *profile, const ProfileBlock *test, Error *why) {
  const ProfileFunction *function = &profile->functions.items[test->function];
  const ProfileLine *line = profile_line_at(profile, function, test->address + test->size - 1);
  error_set(why, "a loop in %.200s", function->names.name);
  if (line && line->file != PROFILE_NONE)
    error_append(why, " (%s:%u)", basename(profile_file_path(profile, line->file)), line->line);
  error_append(why, " ran until the clock ended it; give it a fixed number of laps");
  return false;
}

bool pace_is_fixed(const Profile *profile, const bool *scopes, Pace *pace, Error *why) {
  RunCode code = run_code_open(profile, scopes);
  *pace = count_readings(&code);
  if (pace->readings < LEAST_READINGS - LEAST_FALL) pace->readings = 0;  // which keeps them out of a baseline
  if (pace->own_readings < LEAST_OWN_READINGS) {
    pace->own_time_outs += pace->own_readings;
    pace->own_readings = 0;
  }
  bool is_fixed = !harnesses_find(&code, pace->readings, why);
  uint32_t test = is_fixed ? deadlines_find(&code) : PROFILE_NONE;
  run_code_close(&code);
  return test == PROFILE_NONE ? is_fixed : blame_loop(profile, &profile->blocks.items[test], why);
}

// Whether the work fell by less than the laps did, so that each costs more.
static bool has_slower_laps(double laps, double work) { return work - laps >= MOST_DISPROPORTION * (1 - laps); }

bool pace_is_kept(Pace old, Pace new, Error *why) {
  double work = (double)new.instructions / (double)old.instructions;
  if (old.readings >= LEAST_READINGS && new.readings + LEAST_FALL <= old.readings &&
      (old.readings < READINGS_OF_A_JOB || has_slower_laps((double)new.readings / (double)old.readings, work)))
    return error_set(why,
                     "the old run read the clock %" PRIu64 " times and the new one %" PRIu64
                     ", as when slower code gets fewer laps; fix their number, as with timeit's `number` or "
                     "pytest-benchmark's --benchmark-disable",
                     old.readings, new.readings);
  if (!old.own_readings || work > MOST_OWN_WORK) return true;
  uint64_t readings = new.own_readings + new.own_time_outs;
  double laps = (double)readings / (double)old.own_readings;
  return laps > MOST_OWN_LAPS || !has_slower_laps(laps, work) ||
         error_set(why,
                   "the old run read the clock or began a region %" PRIu64 " times and the new one %" PRIu64
                   ", as when slower code gets fewer laps; give it a fixed number of laps",
                   old.own_readings, readings);
}

bool pace_is_in_doubt(Pace pace) { return pace.readings >= LEAST_READINGS; }
