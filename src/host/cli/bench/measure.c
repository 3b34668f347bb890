// Each recording is made by a child of census, since `record` gives up its descriptors and signals for good.
#include "cli/bench/measure.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cpu_level.h"
#include "cli/bench/sources.h"
#include "cli/bench/workshop.h"
#include "cli/command.h"
#include "cli/message.h"
#include "compare/diff/soundness.h"
#include "compare/merge/merge.h"
#include "import/dumps.h"
#include "launch/harness_hooks.h"
#include "launch/locate.h"

static const Harness *const HARNESSES[HARNESS_COUNT] = {
    [HARNESS_GOOGLE] = &google_harness, [HARNESS_GO] = &go_harness, [HARNESS_CRITERION] = &criterion_harness};

// One recording. It is shared with the child, which fills in the outcome.
typedef struct {
  const Workshop *shop;
  const Suite *suite;
  const Harness *harness;  // or NULL
  const char *name;        // of the benchmark that has none in the profile
  const char *path;

  bool has_concluded, is_written;
  bool lacks_symbols, is_marked;
  bool ran_no_lap, exited_silently;  // and that is why it failed
  Ending ending;
  Error why;
} Job;

static void show_progress(const Results *results, const char *doing, const char *name) {
  if (results->settings->save.quiet || !isatty(STDERR_FILENO) || tcgetpgrp(STDERR_FILENO) != getpgrp()) return;
  struct winsize size = {0};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  Text line = {0};
  if (doing) text_add_format(&line, "census: %s ", doing);
  if (doing) text_add_escaped(&line, name);
  text_cut(&line, size.ws_col > 20 ? size.ws_col - 1 : 79, CUT_END);
  (void)fprintf(stderr, "\r\033[K%s", text_string(&line));
  VECTOR_FREE(&line);
}

static void end_progress(const Results *results) { show_progress(results, NULL, NULL); }

// Outside a repository, CodSpeed's names begin with the whole path of their file.
static const char *without_folder(const char *name) {
  const char *rest = sources_within_here(name);
  return rest && *rest ? rest : name;
}

// Returns whether it has any.
static bool name_benchmarks(const Job *job, Profile *profile) {
  VECTOR_EACH(region, &profile->regions) {
    if (!region->number && !job->suite->may_be_whole) return false;
    region->name = without_folder(region->name);
    if (!region->number || strcmp(region->name, IMPORT_UNNAMED_BENCHMARK) == 0)
      region->name = job->name;
    else if (job->suite->name)
      region->name = arena_format(&profile->arena, "%s/%s", job->suite->name, region->name);
    region->laps = MAX(region->laps, 1);
  }
  return profile->scopes.count;
}

static bool conclude(void *context, const RecordedRun *run, Error *err) {
  Job *job = context;
  Profile *profile = run->profile;
  job->is_marked = !job->harness && profile->regions.count && profile->regions.items[0].number;
  job->has_concluded = true;
  bool has_benchmarks = name_benchmarks(job, profile);
  job->lacks_symbols = job->harness && !run->triggers->functions.has_harness;
  job->ending = job->harness ? job->harness->judge(job->shop, &job->why) : ENDING_MEASURED;
  if (job->ending != ENDING_FAILED && !workshop_succeeded(job->shop, run->wait_status, &job->why)) {
    job->ending = ENDING_FAILED;
    job->exited_silently = WIFEXITED(run->wait_status) && !workshop_printed_cause(job->shop);
  }
  job->ran_no_lap = !job->ending && !has_benchmarks;
  if (job->ran_no_lap) error_set(&job->why, "it ran no lap");
  if (!job->ending && (job->ran_no_lap || !run_is_sound(profile, 0, &job->why))) job->ending = ENDING_FAILED;
  // A program with markers may have got through some of its benchmarks.
  if (job->ending && !job->is_marked) return true;
  if (!profile->regions.items[0].number) profile->regions.items[0].number = 1;
  job->has_concluded = job->is_written = profile_write(profile, job->path, NULL, err);
  return true;
}

static _Noreturn void record_in_child(const Results *results, Job *job, HarnessKind harness, uint64_t value) {
  Suite suite = suite_copy(job->suite);
  VECTOR_PUSH(&suite.environment, NULL);
  VECTOR_PUSH(&suite.command, NULL);
  suite.command.count--;
  RecordSettings settings = *results->settings;
  settings.save.quiet = true;
  settings.environment = (char **)suite.environment.items;
  settings.triggers = (TriggerOptions){.harness = job->harness ? harness : HARNESS_NONE, .harness_value = value};
  settings.conclude = conclude;
  settings.context = job;
  Error err = {0};
  int status = record_run(&settings, &suite.command, &err);
  if (err.text[0]) job->why = err;
  if (err.text[0] && job->suite->name && (status == STATUS_CANNOT_RUN || status == STATUS_NOT_FOUND)) {
    job->has_concluded = true;
    job->ending = ENDING_FAILED;
  }
  _exit(0);
}

static void add_failure(Results *results, const char *name, const Error *why, bool shows_output) {
  end_progress(results);
  message_print("%s failed: %s", name, why->text);
  if (shows_output) workshop_show_output(results->shop);
  VECTOR_PUSH(&results->failures,
              (ProfileRegion){.name = name, .failure = arena_string(&results->shop->arena, why->text)});
}

static bool refuse_stripped(const char *program, const Harness *harness, Error *err) {
  return error_set(err, "%s uses %s, but has no symbols for the functions around a lap; %s", program, harness->name,
                   harness->remedy);
}

static bool take_outcome(Results *results, const Job *job, Error *err) {
  const char *program = job->suite->command.items[0];
  if (workshop_is_interrupted()) return error_set(err, "interrupted");
  if (!job->has_concluded) return error_set(err, "%s", job->why.text[0] ? job->why.text : "a recording was killed");
  if (job->lacks_symbols) return refuse_stripped(program, job->harness, err);
  if (job->ran_no_lap && !job->harness && !job->suite->may_be_whole)
    return error_set(
        err,
        "%s has no benchmarks: it is not a program of Google Benchmark, Go's testing.B or Criterion, and ran "
        "no marker. To count whole commands, list them in a file for --from",
        program);
  if (job->is_written) VECTOR_PUSH(&results->parts, job->path);
  if (job->ending == ENDING_FAILED) add_failure(results, job->name, &job->why, !job->harness || job->exited_silently);
  if (job->ending == ENDING_SKIPPED)
    VECTOR_PUSH(&results->warnings,
                arena_format(&results->shop->arena, "%s was skipped: %s", job->name, job->why.text));
  return true;
}

// `wrapped` gets the suites that the program started, whose results take the place of its own.
static bool record(Results *results, Suites *wrapped, const Suite *suite, const char *name, HarnessKind harness,
                   uint64_t value, Error *err) {
  Workshop *shop = results->shop;
  Job *job = mmap(NULL, sizeof *job, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (job == MAP_FAILED) return error_set(err, "there is no memory left");
  *job = (Job){shop, suite, HARNESSES[harness], name,
               .path = arena_format(&shop->arena, "%s/%zu.data", shop->folder, results->parts.count)};
  pid_t child = workshop_fork(shop, suite, err);
  if (child == 0) record_in_child(results, job, harness, value);
  if (child > 0) workshop_wait(child);
  if (wrapped) sources_of_notes(shop, suite, wrapped);
  bool done = child > 0 && ((wrapped && wrapped->count) || take_outcome(results, job, err));
  if (done && wrapped && wrapped->count && job->is_marked)
    done = error_set(err, "%s starts a harness's program and runs markers too; list each in a file for --from", name);
  munmap(job, sizeof *job);
  return done;
}

static const char *unique_name(Results *results, const Suite *suite, const char *name) {
  Arena *arena = &results->shop->arena;
  if (suite->name) name = arena_format(arena, "%s/%s", suite->name, name);
  uint64_t key = hash_string(name), uses = map_get(&results->names, key) + 1;
  map_put(&results->names, key, uses);
  return uses > 1 ? arena_format(arena, "%s #%ju", name, (uintmax_t)uses) : name;
}

static bool measure_each(Results *results, const Suite *suite, const char *path, HarnessKind kind, Error *err) {
  Workshop *shop = results->shop;
  const char *program = basename(suite->command.items[0]);
  Words names = {0};
  Error why;
  show_progress(results, "listing the benchmarks of", program);
  if (!HARNESSES[kind]->list(shop, suite, &names, &why) && !workshop_is_interrupted()) {
    error_prefix(&why, "its benchmarks cannot be listed");
    add_failure(results, suite->name ? suite->name : program, &why, true);
    names.count = 0;
  }
  bool done = !workshop_is_interrupted();
  // Criterion would run for many seconds of the program's time, which take minutes, before that came out.
  if (done && names.count && kind == HARNESS_CRITERION) {
    const Words *folders = &results->settings->debug_dirs;
    BinaryOptions where = {.debug_dirs = folders->items, .debug_dir_count = folders->count};
    done = !harness_lacks_hooks(kind, path, &where) || refuse_stripped(suite->command.items[0], HARNESSES[kind], err);
  }
  for (size_t i = 0; done && i < names.count; i++) {
    const char *name = unique_name(results, suite, names.items[i]);
    show_progress(results, arena_format(&shop->arena, "%zu of %zu:", i + 1, names.count), name);
    Suite one = suite_copy(suite);
    uint64_t value = HARNESSES[kind]->choose(shop, &names, i, &one);
    done = record(results, NULL, &one, name, kind, value, err);
    suite_free(&one);
  }
  VECTOR_FREE(&names);
  return done;
}

// A whole command is recorded twice. The first run fills such caches as Python's of its compiled files.
static bool measure_whole(Results *results, const Suite *suite, bool finds_suites, Error *err) {
  const char *name = suite->name ? suite->name : basename(suite->command.items[0]);
  show_progress(results, "running", name);
  Suite watched = suite_copy(suite);
  if (finds_suites)
    environment_set(&watched.environment,
                    arena_format(&results->shop->arena, RAW_RUNNER_VARIABLE "=%s/runner", results->shop->folder));
  Suites wrapped = {0};
  size_t parts = results->parts.count, failures = results->failures.count;
  bool done = record(results, &wrapped, &watched, name, HARNESS_NONE, 0, err);
  if (done && suite->may_be_whole && !wrapped.count && results->failures.count == failures) {
    results->parts.count = parts;
    done = record(results, &wrapped, &watched, name, HARNESS_NONE, 0, err);
  }
  VECTOR_EACH(each, &wrapped) {
    done = done && results_measure(results, each, err);
    suite_free(each);
  }
  VECTOR_FREE(&wrapped);
  suite_free(&watched);
  return done;
}

static size_t count_outcomes(const Results *results) {
  return results->parts.count + results->failures.count + results->warnings.count;
}

bool results_measure(Results *results, const Suite *suite, Error *err) {
  char *program = locate_program(suite->command.items[0], &(bool){false}, &(Error){0});
  HarnessKind harness = program ? harness_of_program(program) : HARNESS_NONE;
  size_t outcomes = count_outcomes(results);
  bool done = HARNESSES[harness] ? measure_each(results, suite, program, harness, err)
                                 : measure_whole(results, suite, true, err);
  free(program);
  // A program of tests may hold a harness and no benchmark.
  if (done && suite->may_be_whole && count_outcomes(results) == outcomes)
    done = measure_whole(results, suite, false, err);
  end_progress(results);
  return done;
}

// The recordings are no ranks of one job.
static void forget_ranks(Profile *profile) {
  profile->run.wall_time_ns = 0;
  VECTOR_EACH(rank, &profile->ranks) profile->run.wall_time_ns += rank->wall_time_ns;
  profile->ranks.count = 0;
  VECTOR_EACH(process, &profile->processes) process->rank = 0;
}

// A file that says so takes the place of an earlier one, which a gate could otherwise pass.
static Profile *profile_of_failures(void) {
  Profile *profile = profile_new();
  profile->run = (ProfileRun){CENSUS_VERSION, PROFILE_MACHINE, cpu_level_name(cpu_level_of_host()), .exit_status = 1};
  return profile;
}

Profile *results_join(Results *results, const Words *command, Error *err) {
  if (!results->parts.count && !results->failures.count) {
    error_set(err, results->warnings.count ? "every benchmark was skipped"
                                           : "no benchmark was found, or none matches the filter");
    return NULL;
  }
  show_progress(results, "joining", "the results");
  Profile *profile = results->parts.count > 1 ? merge_files(results->parts.items, results->parts.count,
                                                            (MergeOptions){.omits_ranks = true}, err)
                     : results->parts.count   ? profile_read(results->parts.items[0], err)
                                              : profile_of_failures();
  end_progress(results);
  if (!profile) return NULL;
  if (profile->ranks.count) forget_ranks(profile);
  profile->command.count = 0;
  VECTOR_EACH(word, command) VECTOR_PUSH(&profile->command, *word);
  VECTOR_EACH(warning, &results->warnings) VECTOR_PUSH(&profile->warnings, *warning);
  VECTOR_EACH(failure, &results->failures) {
    failure->number = (uint32_t)profile->regions.count + 1;
    VECTOR_PUSH(&profile->regions, *failure);
    VECTOR_PUSH(&profile->warnings,
                arena_format(&profile->arena, "the benchmark %s failed, and is not counted", failure->name));
    profile->run.complete = false;
  }
  return profile;
}

void results_free(Results *results) {
  VECTOR_FREE(&results->parts);
  VECTOR_FREE(&results->failures);
  VECTOR_FREE(&results->warnings);
  map_free(&results->names);
}
