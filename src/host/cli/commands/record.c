// census record: runs a program and writes its profile.
#include "cli/commands/record.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cpu_level.h"
#include "cli/command.h"
#include "cli/commands/functions.h"
#include "cli/recording/heap_recording.h"
#include "cli/recording/params.h"
#include "cli/recording/poller.h"
#include "cli/recording/tool_recording.h"
#include "cli/view.h"
#include "launch/locate.h"
#include "launch/probed.h"
#include "launch/recorder.h"

enum { STATUS_SIGNAL_BASE = 128 };

const Option debug_options[] = {
    {"debug-dir", 0, OPTION_WORDS, 0, .value = "DIR", .help = "another place for separate debug files"},
    {0},
};

#define AT(member) offsetof(RecordSettings, member)

static const OptionGroup groups[] = {
    {"What to record", plan_counting_options, AT(plan)},
    {NULL, plan_argument_options, AT(plan)},
    {NULL, debug_options, AT(debug_dirs)},
    {"The heap", plan_heap_options, AT(plan)},
    {NULL, allocator_options, AT(allocators)},
    {"Memory accesses", plan_access_options, AT(plan)},
    {NULL, tool_options, AT(tools)},
    {"Cycles", plan_cycle_options, AT(plan)},
    {NULL, machine_options, AT(machine)},
    {"Counts that repeat", plan_steadiness_options, AT(plan)},
    {"Regions", trigger_options, AT(triggers)},
    {NULL, plan_region_options, AT(plan)},
    {"Times", plan_timing_options, AT(plan)},
    {"Probes", plan_probe_options, AT(plan)},
    {NULL, attach_options, AT(timing.attach)},
    {NULL, plan_coverage_options, AT(plan)},
    {"What to time", selector_options, AT(timing.selector)},
    {"Output", save_options, AT(save)},
    {"Sizes", param_options, AT(params)},
    {0},
};

// All that a run needs, worked out from the settings. Its lists end in NULL.
typedef struct {
  RecordingPlan plan;
  Words words;  // of the options that the profile keeps
  VECTOR(char *) debug_dirs;
  Destination destination;
  uint32_t hot_threshold, max_paths;
  Triggers triggers;
  Timing timing;
  Allocators allocators;
  ToolRecording tools;
  Mailbox mailbox;
  Arena arena;
} Session;

static bool list_words(const RecordSettings *settings, Session *session, Error *err) {
  VECTOR_EACH(word, &session->triggers.words) VECTOR_PUSH(&session->words, *word);
  recording_plan_spell(&session->plan, &session->words, &session->arena);
  option_spell(allocator_options, &settings->allocators, &session->words, &session->arena);
  option_spell(tool_options, &settings->tools, &session->words, &session->arena);
  for (size_t i = 0; i < settings->params.count; i++) {
    char *word = params_word(&settings->params, i, err);
    if (!word) return false;
    VECTOR_PUSH(&session->words, arena_string(&session->arena, word));
    free(word);
  }
  VECTOR_PUSH(&session->words, NULL);
  return true;
}

static bool choose_cpu(RecordingPlan *plan, Error *err) {
  if (plan->cpus.given && (plan->cpus.value < 1 || plan->cpus.value > PLAN_MAX_CPUS))
    return error_set(err, "--cpus takes a number from 1 to %d", PLAN_MAX_CPUS);
  if (!plan->cpu && plan->reproducible) plan->cpu = MIN(cpu_level_of_host(), CPU_LEVEL_3);
  const char *missing = cpu_level_missing(plan->cpu);
  return !missing || error_set(err, "--cpu %s needs %s, which this processor lacks; the highest level here is %s",
                               cpu_level_name(plan->cpu), missing, cpu_level_name(cpu_level_of_host()));
}

static bool resolve_debug_dirs(const Words *folders, Session *session, Error *err) {
  VECTOR_EACH(folder, folders) {
    struct stat status;
    char *path = realpath(*folder, NULL);
    VECTOR_PUSH(&session->debug_dirs, path);
    if (!path || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
      return error_set(err, "cannot use --debug-dir %s: %s", *folder, strerror(path ? ENOTDIR : errno));
  }
  VECTOR_PUSH(&session->debug_dirs, NULL);
  return true;
}

static bool read_variable(const char *name, uint32_t limit, uint32_t *value, Error *err) {
  const char *text = getenv(name);
  if (!text || !*text) return true;
  uint64_t number;
  if (!options_parse_number(text, &number) || number > limit)
    return error_set(err, "%s must be a whole number up to %u, not '%s'", name, limit, text);
  *value = (uint32_t)number;
  return true;
}

// Probes leave out all that needs the translator.
static bool check_probes(const RecordSettings *settings, Error *err) {
  EACH_GROUP(group, groups) EACH_OPTION(option, group->options) {
    if (option->traits == OPTION_KEPT && option_is_given(option, (const char *)settings + group->offset))
      return error_set(err, "--%s needs the translator, so it cannot be used with --probe, --pid or --coverage",
                       option->name);
  }
  return true;
}

static bool session_open(Session *session, const RecordSettings *settings, Error *err) {
  const Words *debug_dirs = &settings->debug_dirs;
  RecordingPlan *plan = &session->plan;
  *plan = settings->plan;
  plan->heap |= settings->allocators.count != 0;
  plan->has_tools = settings->tools.count != 0;
  if (!machine_choose(&settings->machine, plan, &session->words, &session->arena, err) ||
      !timing_open(&session->timing, plan, &settings->timing, debug_dirs, err) ||
      !tool_recording_open(&session->tools, plan, &settings->tools, debug_dirs, &session->mailbox, err) ||
      !heap_recording_open(&session->allocators, plan, &settings->allocators, debug_dirs, &session->mailbox, err))
    return false;
  if (session->timing.simulates) return true;
  if (plan->per_path && settings->plan.flat)
    return error_set(err, "--per-path needs call paths, which --flat leaves out; drop --flat");
  return triggers_open(&session->triggers, &settings->triggers, debug_dirs, &session->mailbox, err) &&
         choose_cpu(plan, err) && (!plan->probe || check_probes(settings, err)) &&
         resolve_debug_dirs(debug_dirs, session, err) && list_words(settings, session, err) &&
         read_variable("CENSUS_HOT_THRESHOLD", UINT32_MAX, &session->hot_threshold, err) &&
         read_variable("CENSUS_MAX_PATHS", RAW_MAX_PATHS, &session->max_paths, err) &&
         (settings->conclude || conclude_check_output(&settings->save, DEFAULT_PROFILE, &session->destination, err));
}

static void session_close(Session *session) {
  VECTOR_EACH(folder, &session->debug_dirs) free(*folder);
  VECTOR_FREE(&session->words);
  VECTOR_FREE(&session->debug_dirs);
  destination_free(&session->destination);
  triggers_close(&session->triggers);
  timing_close(&session->timing);
  allocators_free(&session->allocators);
  tool_recording_close(&session->tools);
  arena_free(&session->arena);
}

// Returns the importer, or NULL with err set. The program runs to its end either way.
static Importer *import_until_exit(Recorder *recorder, Session *session, Error *err) {
  Poller poller;
  timing_resume(&session->timing);
  if (recorder->agent) session->mailbox.topics[RAW_TOPIC_EXEC] = (MailboxTopic){probed_follow_exec, recorder};
  mailbox_start(&session->mailbox, recorder->file);
  Importer *importer = conclude_open_importer(recorder->file, true, err);
  if (importer) poller_start(&poller, importer);
  recorder_wait(recorder);
  mailbox_end(&session->mailbox);
  if (importer) poller_end(&poller);
  if (importer && recorder->warning.text[0]) import_add_warning(importer, recorder->warning.text);
  VECTOR_FREE(&recorder->followers);
  return importer;
}

static bool conclude(const RecordSettings *settings, const Session *session, Importer *importer, const RunFile *file,
                     Error *err) {
  if (!settings->conclude) return conclude_save(importer, file, &session->destination, settings->save.quiet, err);
  RecordedRun run = {importer, conclude_import(importer, file), &session->triggers, file->state.wait_status};
  bool done = settings->conclude(settings->context, &run, err);
  import_save_caches(importer);
  return done;
}

static int see_through(Recorder *recorder, Session *session, const RecordSettings *settings, Error *err) {
  Importer *importer = import_until_exit(recorder, session, err);
  if (importer) triggers_conclude(&session->triggers, importer);
  if (importer) heap_recording_conclude(&session->allocators, importer);
  if (importer) tool_recording_conclude(&session->tools, recorder->file, importer);
  Error objection;
  bool is_accepted = !importer || timing_conclude(&session->timing, importer, &objection);
  const RunFile *file = recorder->file;
  int status = recorder_start_failure(recorder, err);
  if (status) {
    import_close(importer);
  } else if (importer && conclude(settings, session, importer, file, err)) {
    int ending = file->state.wait_status;
    status = WIFSIGNALED(ending) ? STATUS_SIGNAL_BASE + WTERMSIG(ending) : WEXITSTATUS(ending);
    if (!is_accepted) {
      *err = objection;
      status = STATUS_RUN_ERROR;
    }
  } else {
    error_append(err, "; the counts are kept, so try: census recover -o FILE %s", file->path);
    return STATUS_RUN_ERROR;
  }
  run_file_remove(file);
  if (!settings->save.quiet) conclude_mention_waiting();
  return status;
}

// The program to start, or that of the process to attach to. On failure it is NULL, and `status` may be changed.
static char *find_program(const RecordSettings *settings, const Words *command, int *status, Error *err) {
  const char *pid = settings->timing.attach.pid;
  if (pid && command->count) error_set(err, "--pid attaches to a running process, so it takes no program");
  if (!pid && !command->count) error_set(err, "missing operand; use: census record [options] -- PROGRAM [ARG ...]");
  if (err->text[0]) return NULL;
  if (pid) return probing_find_program(pid, err);
  bool exists;
  char *program = locate_program(command->items[0], &exists, err);
  if (!program) *status = exists ? STATUS_CANNOT_RUN : STATUS_NOT_FOUND;
  return program;
}

int record_run(const RecordSettings *settings, const Words *command, Error *err) {
  Inheritance inheritance = recorder_prepare();
  int status = STATUS_RUN_ERROR;
  char *program = find_program(settings, command, &status, err);
  if (!program) return status;

  Session session = {0};
  const Probing *probing = &session.timing.probing;
  bool is_ready = session_open(&session, settings, err) && probing_check_program(probing, program, err);
  if (is_ready && session.timing.simulates) {
    if (functions_simulate(&session.timing.selector, program, &settings->debug_dirs, err)) status = STATUS_OK;
  } else if (is_ready) {
    timing_prepare(&session.timing, program, &session.mailbox);
    mailbox_prepare(&session.mailbox);
    RecorderSettings recording = {
        .request = {(char *const *)command->items, (char *const *)session.words.items, session.debug_dirs.items,
                    settings->conclude ? DEFAULT_PROFILE : session.destination.path},
        .program = program,
        .environment = settings->environment ? settings->environment : environ,
        .agent = probing->is_on ? &probing->image : NULL,
        .pid = probing->pid,
        .duration_ns = probing->duration_ns,
        .is_quiet = settings->save.quiet,
        .log_descriptor = settings->log_descriptor,
        .plan = &session.plan,
        .hot_threshold = session.hot_threshold,
        .max_paths = session.max_paths,
        .triggers = &session.triggers.raw,
        .tools = session.tools.list,
        .tool_bytes = session.tools.list_bytes,
    };
    if (probing->pid)
      recording.request.command = probed_command_of(probing->pid, program, session.plan.keep_arguments, &session.arena);
    Recorder recorder;
    if (recorder_start(&recorder, &recording, &inheritance, err)) {
      status = see_through(&recorder, &session, settings, err);
      run_file_close(recorder.file);
    }
  }
  session_close(&session);
  free(program);
  return status;
}

static int run(const void *settings, const Words *command, Error *err) { return record_run(settings, command, err); }

const Command record_command = {
    .name = "record",
    .summary = "run a program and write its profile",
    .operands = "-- PROGRAM [ARG ...]",
    .description =
        "Runs the program, with its threads and children, counts every instruction and call, and "
        "writes " DEFAULT_PROFILE
        ". The program keeps standard input, standard output, Ctrl-C and the exit status. census's own failures exit "
        "125, a program that cannot be run 126, and one that is not found 127.",
    .brief = "Runs the program, counts every instruction and call, and writes " DEFAULT_PROFILE ".",
    .examples =
        (const Example[]){
            {"record -- gzip -k big.txt", "profile gzip, then print a summary"},
            {"record -q -o build.data -- make -j8", "a whole process tree in one profile"},
            {"record --time -E '^std::' -- ./server", "also time the functions, but for the standard library's"},
            {"record --args -R parse -- ./server",
             "keep each call of parse with its arguments, for `report --by call`"},
            {"record --heap -- ./server", "also allocations, the peak and leaks, for `census heap`"},
            {"record --cycles -- ./server", "also estimated cycles, and the misses behind them"},
            {"record --data -- ./server", "also the traffic of each data object, for `report --by object`"},
            {"record --tool dead-stores,sample=1M:9M -- ./server", "find wasted stores, in a tenth of the run"},
            {"record --reproducible -- ./bench", "the same count in every run, and on every machine"},
            {"record --probe -R '^parse' -- ./server", "at native speed, with only these functions timed"},
            {"record --pid 4242 --duration 10", "time a running process, then leave it as it was"},
            {"record --only-in parse -- ./server", "count only inside the calls of parse"},
            {"record --debug-dir ./symbols -- ./server", "take names and lines from separate debug files"},
            {0},
        },
    .groups = groups,
    .settings_size = sizeof(RecordSettings),
    .runs_program = true,
    .run = run,
};
