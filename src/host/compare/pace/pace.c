// Asks the harnesses and the machine code, and counts the readings that neither explains.
#include "compare/pace/pace.h"

#include <inttypes.h>
#include <math.h>

#include "compare/pace/deadlines.h"
#include "compare/pace/harnesses.h"
#include "profile/counts.h"

enum { LEAST_READINGS = 8, LEAST_FALL = 2, READINGS_FOR_EACH_WAIT = 4 };
// A calibration takes fewer readings than this, and its count may follow them by chance.
enum { READINGS_OF_A_JOB = 200 };
static const double MOST_DISPROPORTION = 0.25;

// V8 has timers of its own, so only these count: they are behind Date.now, performance.now and process.hrtime.
static const char SCRIPTS_CLOCKS[] =
    "v8::internal::JSDate::CurrentTimeValue|node::performance::*PerformanceNow|node::process::*::SlowNumber|"
    "node::process::*::FastNumber|node::process::*::SlowBigInt|node::process::*::FastBigInt";
static const char WAITS[] = "futex|epoll_*wait*|poll|ppoll|select|pselect6|nanosleep|clock_nanosleep";

// A thread that waits about as often as it reads the clock is keeping time-outs.
static uint64_t readings_of_thread(const RunCode *code, const ProfileScope *scope, const bool *interpreters) {
  const Profile *profile = code->profile;
  uint64_t in_vdso = 0, in_kernel = 0, waits = 0;
  bool is_script = false;
  for (CountReader reader = counts_read(scope->blocks); counts_next(&reader);) {
    uint32_t module = profile->functions.items[profile->blocks.items[reader.count.index].function].module;
    is_script |= interpreters[module];
    if (profile->modules.items[module].kind == MODULE_VDSO && code->blocks[reader.count.index].flow == FLOW_RETURN)
      in_vdso += reader.count.count;
  }
  for (CountReader reader = counts_read(scope->tallies); is_script && counts_next(&reader);) {
    const char *name = profile->tallies.items[reader.count.index].name;
    if (name && name_fits(name, "times|getrusage")) in_kernel += reader.count.count;
    if (name && name_fits(name, WAITS)) waits += reader.count.count;
  }
  return is_script && in_vdso + in_kernel > READINGS_FOR_EACH_WAIT * waits ? in_vdso + in_kernel : 0;
}

static uint64_t count_readings(const RunCode *code) {
  const Profile *profile = code->profile;
  uint64_t readings = 0;
  bool *interpreters = memory_zeroed(profile->modules.count, sizeof *interpreters);
  for (size_t i = 0; i < profile->modules.count; i++)
    interpreters[i] = module_is_interpreter(&profile->modules.items[i]);
  VECTOR_EACH(scope, &profile->scopes) {
    if (code->scopes[scope - profile->scopes.items]) readings += readings_of_thread(code, scope, interpreters);
  }
  VECTOR_EACH(process, &profile->processes) readings += process->uncounted_readings;
  for (uint32_t i = 0; i < profile->functions.count; i++)
    if (code->functions[i].role == ROLE_RUNTIME && name_fits(profile->functions.items[i].names.name, SCRIPTS_CLOCKS))
      readings += run_code_entries(code, i);
  free(interpreters);
  return readings;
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
  *pace = (Pace){code.instructions, count_readings(&code)};
  if (pace->readings < LEAST_READINGS - LEAST_FALL) pace->readings = 0;  // which keeps them out of a baseline
  bool is_fixed = !harnesses_find(&code, pace->readings, why);
  uint32_t test = is_fixed ? deadlines_find(&code) : PROFILE_NONE;
  run_code_close(&code);
  return test == PROFILE_NONE ? is_fixed : blame_loop(profile, &profile->blocks.items[test], why);
}

bool pace_is_kept(Pace old, Pace new, Error *why) {
  if (old.readings < LEAST_READINGS || new.readings + LEAST_FALL > old.readings) return true;
  double laps = (double)new.readings / (double)old.readings, work = (double)new.instructions / (double)old.instructions;
  if (old.readings >= READINGS_OF_A_JOB && fabs(work - laps) < MOST_DISPROPORTION * (1 - laps)) return true;
  return error_set(why,
                   "the old run read the clock %" PRIu64 " times and the new one %" PRIu64
                   ", as when slower code gets fewer laps; fix their number, as with timeit's `number` or "
                   "pytest-benchmark's --benchmark-disable",
                   old.readings, new.readings);
}
