// Applies the selection to each binary that the run asks about, once.
#include "cli/recording/timing.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launch/answers.h"
#include "probe/attach/proc.h"

static bool looks_beyond_program(const SelectorOptions *options) {
  bool looks = options->functions_from || options->dynamic_callsites || options->verbose || options->log_file;
  for (size_t i = 0; i < PATTERNS_COUNT; i++) looks |= options->patterns[i].count != 0;
  return looks;
}

static bool settle_max_calls(RecordingPlan *plan, Error *err) {
  if (!plan->max_calls.given) plan->max_calls.value = RAW_DEFAULT_MAX_CALLS;
  if (plan->max_calls.given && !plan->args && !plan->trace)
    return error_set(err, "--max-calls limits the calls that --args or --trace keep; add one of them");
  return plan->max_calls.value || error_set(err, "--max-calls must be at least 1");
}

bool timing_open(Timing *timing, RecordingPlan *plan, const TimingOptions *options, const Words *debug_dirs,
                 Error *err) {
  plan->probe |= options->attach.pid != NULL;
  recording_plan_settle(plan);
  plan->time |= !plan->is_timed && selector_is_used(&options->selector);
  recording_plan_settle(plan);
  unsigned purpose =
      (plan->probe ? SELECT_FOR_PATCHING : SELECT_FOR_TIMING) | (plan->coverage ? SELECT_FOR_COVERAGE : 0);
  if (plan->probe && plan->time_blocks) plan->coverage = COVERAGE_BLOCK;  // blocks are shown by their counts
  *timing = (Timing){.plan = plan,
                     .is_on = plan->is_timed,
                     .parts = {plan->args, plan->time_loops, plan->time_blocks},
                     .where = {.debug_dirs = debug_dirs->items, .debug_dir_count = debug_dirs->count}};
  if (!settle_max_calls(plan, err) || !probing_open(&timing->probing, plan, &options->attach, err)) return false;
  if (!timing->is_on) return true;
  if (!selector_open(&timing->selector, &options->selector, purpose, err)) return false;
  timing->simulates = timing->selector.options.simulate;
  plan->labels = rules_label_parts(timing->selector.rules);
  plan->times_libraries = looks_beyond_program(&timing->selector.options);
  // The dynamic linker loads even the first libraries after the agent has started.
  timing->probing.wishes.watches_loader = !timing->probing.pid || plan->times_libraries;
  return true;
}

static void warn(Timing *timing, const Error *warning) {
  if (warning->text[0]) VECTOR_PUSH(&timing->warnings, arena_string(&timing->arena, warning->text));
}

// Rules look at a binary's name, and a stripped copy has the build id of the original but not its size.
static uint64_t build_key(Binary *binary, const FileIdentity *file, bool is_program) {
  const char *id = binary_build_id(binary);
  char *text = memory_format("%s %s %ju %d", id, binary_name(binary), (uintmax_t)file->size, is_program);
  uint64_t key = hash_string(text);
  free(text);
  return *id ? key : key ^ hash_bytes(file, sizeof *file);
}

static void warn_of_probes(void *context, const char *text) {
  Timing *timing = context;
  VECTOR_PUSH(&timing->warnings, arena_string(&timing->arena, text));
}

PlanBytes timing_plan(Timing *timing, Binary *binary, bool is_program) {
  Error warning;
  Survey *survey = selector_survey(&timing->selector, binary, is_program, false);
  PlanBytes plan = timing_plan_make(survey, timing->parts, &timing->arena, &warning);
  warn(timing, &warning);
  if (timing->probing.is_on) {
    ProbeWishes wishes = timing->probing.wishes;
    wishes.timing = plan.bytes;
    wishes.timing_size = plan.size;
    const RawProbePlan *probes = probe_plan_make(survey, &wishes, &timing->arena, warn_of_probes, timing);
    plan = probes ? (PlanBytes){probes, probes->size} : (PlanBytes){"", 0};
  }
  survey_free(survey);
  return plan;
}

static const PlanBytes *plan_binary(Timing *timing, Binary *binary, const FileIdentity *file, bool is_program) {
  uint64_t key = build_key(binary, file, is_program);
  if (!map_get(&timing->plans, key)) {
    PlanBytes plan = timing_plan(timing, binary, is_program);
    map_put(&timing->plans, key, (uintptr_t)arena_copy(&timing->arena, &plan, sizeof plan));
  }
  return map_get_pointer(&timing->plans, key);
}

// A file that is not ELF holds generated code, and has nothing to select.
static const PlanBytes *plan_file(Timing *timing, const char *path, const FileIdentity *file, bool is_program) {
  static const PlanBytes nothing = {"", 0};
  if (timing->probing.is_on && !is_program && !timing->plan->times_libraries &&
      !probing_watches(&timing->probing, path))
    return &nothing;
  Error err;
  FileIdentity now;
  Binary *binary = answers_open(path, file, &timing->where);
  if (!binary && (!file_identify(path, &now) || memcmp(&now, file, sizeof now) != 0)) {
    error_set(&err, "nothing in %s is timed, because it was removed or replaced as it started to run", path);
    if (is_program || access(path, F_OK) == 0) warn(timing, &err);
    return &nothing;
  }
  const PlanBytes *plan = binary ? plan_binary(timing, binary, file, is_program) : &nothing;
  binary_close(binary);
  return plan;
}

static PlanBytes answer(void *context, const char *path, const FileIdentity *file, bool is_program) {
  Timing *timing = context;
  uint64_t key = hash_bytes(file, sizeof *file) + is_program;
  if (!map_get(&timing->plans, key)) map_put(&timing->plans, key, (uintptr_t)plan_file(timing, path, file, is_program));
  return *(const PlanBytes *)map_get_pointer(&timing->plans, key);
}

void timing_prepare(Timing *timing, const char *program, Mailbox *mailbox) {
  if (!timing->is_on) return;
  FileIdentity file;
  char *path = realpath(program, NULL);
  if (path && file_identify(path, &file)) answer(timing, path, &file, true);
  free(path);
  // So that a running process is not stopped for the planning.
  for (ProcMapping mapping = proc_mappings(timing->probing.pid); proc_next_mapping(&mapping);)
    if (mapping.is_executable && mapping.path[0] == '/' && strcmp(mapping.path, program) != 0 &&
        file_identify(mapping.path, &file))
      answer(timing, mapping.path, &file, false);
  selector_suspend_log(&timing->selector);  // starting the program closes census's descriptors
  mailbox->topics[RAW_TOPIC_TIMES] = (MailboxTopic){answer, timing};
}

void timing_resume(Timing *timing) {
  if (timing->is_on) selector_resume_log(&timing->selector);
}

bool timing_gather_warnings(Timing *timing, Error *err) {
  VECTOR_EACH(warning, &timing->warnings) VECTOR_PUSH(&timing->selector.warnings, *warning);
  return selector_conclude(&timing->selector, err);
}

bool timing_conclude(Timing *timing, Importer *importer, Error *err) {
  if (!timing->is_on) return true;
  Selector *selector = &timing->selector;
  bool is_accepted = timing_gather_warnings(timing, err);
  VECTOR_EACH(warning, &selector->warnings) import_add_warning(importer, *warning);
  VECTOR_EACH(note, &selector->notes) import_add_warning(importer, *note);
  return is_accepted || error_set(err, "--werror makes the warnings about the selection an error");
}

void timing_close(Timing *timing) {
  selector_close(&timing->selector);
  free(timing->probing.image.agent);
  VECTOR_FREE(&timing->warnings);
  map_free(&timing->plans);
  arena_free(&timing->arena);
}
