// census record: runs a program and writes its profile.
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cli/command.h"
#include "cli/commands/functions.h"
#include "cli/recording/conclude.h"
#include "cli/recording/heap_recording.h"
#include "cli/recording/params.h"
#include "cli/recording/poller.h"
#include "cli/recording/steadiness.h"
#include "cli/recording/timing.h"
#include "cli/recording/tool_recording.h"
#include "cli/recording/triggers.h"
#include "cli/view.h"
#include "launch/locate.h"
#include "launch/probed.h"
#include "launch/recorder.h"

enum { STATUS_SIGNAL_BASE = 128 };

typedef struct {
  bool flat;
  bool no_children;
  bool predicates;
  bool per_path;
  bool keep_arguments;
  Words debug_dirs;
  HeapOptions heap;
  ToolOptions tools;
  SteadinessOptions steadiness;
  TriggerOptions triggers;
  TimingOptions timing;
  SaveOptions save;
  Words params;
} Settings;

static const Option options[] = {
    {"flat", 0, OPTION_FLAG, offsetof(Settings, flat),
     .help = "block and branch counts only, without call paths: the fastest mode"},
    {"no-children", 0, OPTION_FLAG, offsetof(Settings, no_children),
     .help = "children run natively and are not counted"},
    {"predicates", 0, OPTION_FLAG, offsetof(Settings, predicates),
     .help = "how often each conditional move and REP had a true condition"},
    {"per-path", 0, OPTION_FLAG, offsetof(Settings, per_path),
     .help = "count each block on each call path; much slower"},
    {"keep-arguments", 0, OPTION_FLAG, offsetof(Settings, keep_arguments),
     .help = "keep all of each child's arguments, secrets included, and not only the names of files"},
    {"debug-dir", 0, OPTION_WORDS, offsetof(Settings, debug_dirs), .value = "DIR",
     .help = "another place for separate debug files"},
    {0},
};

// What the recorder needs, worked out from the settings. It owns its strings, and its lists end in NULL.
typedef struct {
  VECTOR(char *) options;
  VECTOR(char *) debug_dirs;
  Destination destination;
  uint32_t raw_options;
  uint32_t hot_threshold, max_paths;
  CpuLevel cpu_level;
  Triggers triggers;
  Timing timing;
  HeapRecording heap;
  ToolRecording tools;
  Mailbox mailbox;
} Plan;

static void plan_measures(const Settings *settings, Plan *plan) {
  VECTOR_EACH(word, &plan->triggers.words) VECTOR_PUSH(&plan->options, memory_format("%s", *word));
  plan->raw_options |= plan->triggers.raw_options;
  if (plan->triggers.functions.patterns.count)
    plan->mailbox.topics[RAW_TOPIC_TRIGGERS] = (MailboxTopic){trigger_functions_answer, &plan->triggers.functions};
  VECTOR_EACH(word, &plan->heap.words) VECTOR_PUSH(&plan->options, memory_format("%s", *word));
  plan->raw_options |= plan->heap.raw_options;
  VECTOR_EACH(word, &plan->tools.words) VECTOR_PUSH(&plan->options, memory_format("%s", *word));
  plan->raw_options |= plan->tools.raw_options;
  if (settings->flat && !plan->timing.is_on && !plan->heap.raw_options && !plan->tools.raw_options)  // all follow calls
    VECTOR_PUSH(&plan->options, memory_format("--flat"));
  else
    plan->raw_options |= RAW_OPTION_PATHS;
  if (settings->no_children) {
    VECTOR_PUSH(&plan->options, memory_format("--no-children"));
    plan->raw_options |= RAW_OPTION_NO_CHILDREN;
  }
  if (settings->keep_arguments) plan->raw_options |= RAW_OPTION_KEEP_ARGUMENTS;
  if (settings->per_path) {
    VECTOR_PUSH(&plan->options, memory_format("--per-path"));
    plan->raw_options |= RAW_OPTION_PER_PATH;
  }
  if (settings->predicates) {
    VECTOR_PUSH(&plan->options, memory_format("--predicates"));
    plan->raw_options |= RAW_OPTION_PREDICATES;
  }
  if (settings->steadiness.reproducible) {
    VECTOR_PUSH(&plan->options, memory_format("--reproducible"));
    plan->raw_options |= RAW_OPTION_REPRODUCIBLE;
  }
  if (plan->cpu_level) VECTOR_PUSH(&plan->options, memory_format("--cpu=%s", cpu_level_name(plan->cpu_level)));
  VECTOR_EACH(word, &plan->timing.words) VECTOR_PUSH(&plan->options, memory_format("%s", *word));
  plan->raw_options |= plan->timing.raw_options;
}

// Ends the list of options.
static bool plan_params(const Words *params, Plan *plan, Error *err) {
  for (size_t i = 0; i < params->count; i++) {
    VECTOR_PUSH(&plan->options, params_word(params, i, err));
    if (!plan->options.items[plan->options.count - 1]) return false;
  }
  VECTOR_PUSH(&plan->options, NULL);
  return true;
}

static bool plan_debug_dirs(const Words *folders, Plan *plan, Error *err) {
  VECTOR_EACH(folder, folders) {
    struct stat status;
    char *path = realpath(*folder, NULL);
    VECTOR_PUSH(&plan->debug_dirs, path);
    if (!path || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
      return error_set(err, "cannot use --debug-dir %s: %s", *folder, strerror(path ? ENOTDIR : errno));
  }
  VECTOR_PUSH(&plan->debug_dirs, NULL);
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
static bool check_probes(const Plan *plan, Error *err) {
  if (!plan->timing.probing.is_on) return true;
  VECTOR_EACH(option, &plan->options) {
    bool is_allowed = strcmp(*option, "--no-children") == 0;
    VECTOR_EACH(word, &plan->timing.words) is_allowed |= strcmp(*option, *word) == 0;
    if (!is_allowed)
      return error_set(err, "%.*s needs the translator, so it cannot be used with --probe, --pid or --coverage",
                       (int)strcspn(*option, "= "), *option);
  }
  return true;
}

static bool plan_make(const Settings *settings, Plan *plan, Error *err) {
  HeapOptions heap = settings->heap;
  heap.heap |= settings->tools.data;
  heap.on_demand = settings->tools.tools.count;
  if (!tool_recording_open(&plan->tools, &settings->tools, &settings->debug_dirs, &plan->mailbox, err)) return false;
  if (!heap_recording_open(&plan->heap, &heap, settings->timing.trace, &settings->debug_dirs, &plan->mailbox, err))
    return false;
  if (!timing_open(&plan->timing, &settings->timing, plan->heap.raw_options, &settings->debug_dirs, err)) return false;
  if (plan->timing.simulates) return true;
  if (settings->per_path && settings->flat)
    return error_set(err, "--per-path needs call paths, which --flat leaves out; drop --flat");
  if (!triggers_open(&plan->triggers, &settings->triggers, &settings->debug_dirs, err)) return false;
  if (!steadiness_choose_level(&settings->steadiness, &plan->cpu_level, err)) return false;
  plan_measures(settings, plan);
  if (!check_probes(plan, err)) return false;
  return plan_debug_dirs(&settings->debug_dirs, plan, err) && plan_params(&settings->params, plan, err) &&
         read_variable("CENSUS_HOT_THRESHOLD", UINT32_MAX, &plan->hot_threshold, err) &&
         read_variable("CENSUS_MAX_PATHS", RAW_MAX_NODES, &plan->max_paths, err) &&
         conclude_check_output(&settings->save, DEFAULT_PROFILE, &plan->destination, err);
}

static void plan_free(Plan *plan) {
  VECTOR_EACH(option, &plan->options) free(*option);
  VECTOR_EACH(folder, &plan->debug_dirs) free(*folder);
  VECTOR_FREE(&plan->options);
  VECTOR_FREE(&plan->debug_dirs);
  destination_free(&plan->destination);
  triggers_close(&plan->triggers);
  timing_close(&plan->timing);
  heap_recording_close(&plan->heap);
  tool_recording_close(&plan->tools);
}

// Returns the importer, or NULL with err set. The program runs to its end either way.
static Importer *import_until_exit(Recorder *recorder, Plan *plan, Error *err) {
  Poller poller;
  timing_resume(&plan->timing);
  if (recorder->agent) plan->mailbox.topics[RAW_TOPIC_EXEC] = (MailboxTopic){probed_follow_exec, recorder};
  mailbox_start(&plan->mailbox, recorder->file);
  Importer *importer = conclude_open_importer(recorder->file, true, err);
  if (importer) poller_start(&poller, importer);
  recorder_wait(recorder);
  mailbox_end(&plan->mailbox);
  if (importer) poller_end(&poller);
  if (importer && recorder->warning.text[0]) import_add_warning(importer, recorder->warning.text);
  VECTOR_FREE(&recorder->followers);
  return importer;
}

static int see_through(Recorder *recorder, Plan *plan, bool quiet, Error *err) {
  Importer *importer = import_until_exit(recorder, plan, err);
  if (importer) triggers_conclude(&plan->triggers, importer);
  if (importer) heap_recording_conclude(&plan->heap, importer);
  if (importer) tool_recording_conclude(&plan->tools, recorder->file, importer);
  Error objection;
  bool is_accepted = !importer || timing_conclude(&plan->timing, importer, &objection);
  const RunFile *file = recorder->file;
  int status = recorder_start_failure(recorder, err);
  if (status) {
    import_close(importer);
  } else if (importer && conclude_save(importer, file, &plan->destination, quiet, err)) {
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
  if (!quiet) conclude_mention_waiting();
  return status;
}

// The program to start, or that of the process to attach to. On failure it is NULL, and `status` may be changed.
static char *find_program(const Settings *settings, const Words *command, int *status, Error *err) {
  const char *pid = settings->timing.probes.pid;
  if (pid && command->count) error_set(err, "--pid attaches to a running process, so it takes no program");
  if (!pid && !command->count) error_set(err, "missing operand; use: census record [options] -- PROGRAM [ARG ...]");
  if (err->text[0]) return NULL;
  if (pid) return probing_find_program(pid, err);
  bool exists;
  char *program = locate_program(command->items[0], &exists, err);
  if (!program) *status = exists ? STATUS_CANNOT_RUN : STATUS_NOT_FOUND;
  return program;
}

static int run(const void *untyped, const Words *command, Error *err) {
  const Settings *settings = untyped;
  Inheritance inheritance = recorder_prepare();
  int status = STATUS_RUN_ERROR;
  char *program = find_program(settings, command, &status, err);
  if (!program) return status;

  Plan plan = {0};
  const Probing *probing = &plan.timing.probing;
  bool is_planned = plan_make(settings, &plan, err) && probing_check_program(probing, program, err);
  if (is_planned && plan.timing.simulates) {
    if (functions_simulate(&plan.timing.selector, program, &settings->debug_dirs, err)) status = STATUS_OK;
  } else if (is_planned) {
    timing_prepare(&plan.timing, program, &plan.mailbox);
    mailbox_prepare(&plan.mailbox);
    RecorderSettings recording = {
        .request = {(char *const *)command->items, plan.options.items, plan.debug_dirs.items, plan.destination.path},
        .program = program,
        .agent = probing->is_on ? &probing->image : NULL,
        .pid = probing->pid,
        .duration_ns = probing->duration_ns,
        .is_quiet = settings->save.quiet,
        .options = plan.raw_options,
        .hot_threshold = plan.hot_threshold,
        .max_paths = plan.max_paths,
        .cpu_level = plan.cpu_level,
        .max_calls = plan.timing.max_calls,
        .triggers = &plan.triggers.raw,
        .tools = plan.tools.list,
        .tool_bytes = plan.tools.list_bytes,
    };
    if (probing->pid)
      recording.request.command =
          probed_command_of(probing->pid, program, settings->keep_arguments, &plan.timing.arena);
    Recorder recorder;
    if (recorder_start(&recorder, &recording, &inheritance, err)) {
      status = see_through(&recorder, &plan, settings->save.quiet, err);
      run_file_close(recorder.file);
    }
  }
  plan_free(&plan);
  free(program);
  return status;
}

const Command record_command = {
    .name = "record",
    .summary = "run a program and write its profile",
    .operands = "-- PROGRAM [ARG ...]",
    .description =
        "Runs the program, with its threads and children, counts every instruction and call, and "
        "writes " DEFAULT_PROFILE
        ". The program keeps standard input, standard output, Ctrl-C and the exit status. census's own failures exit "
        "125, a program that cannot be run 126, and one that is not found 127.",
    .examples =
        (const Example[]){
            {"record -- gzip -k big.txt", "profile gzip, then print a summary"},
            {"record -q -o build.data -- make -j8", "a whole process tree in one profile"},
            {"record --time -E '^std::' -- ./server", "also time the functions, but for the standard library's"},
            {"record --args -R parse -- ./server",
             "keep each call of parse with its arguments, for `report --by call`"},
            {"record --heap -- ./server", "also allocations, the peak and leaks, for `census heap`"},
            {"record --data -- ./server", "also the traffic of each data object, for `report --by object`"},
            {"record --tool dead-stores,sample=1M:9M -- ./server", "find wasted stores, in a tenth of the run"},
            {"record --reproducible -- ./bench", "the same count in every run, and on every machine"},
            {"record --probe -R '^parse' -- ./server", "at native speed, with only these functions timed"},
            {"record --pid 4242 --duration 10", "time a running process, then leave it as it was"},
            {"record --only-in parse -- ./server", "count only inside the calls of parse"},
            {"record --debug-dir ./symbols -- ./server", "take names and lines from separate debug files"},
            {0},
        },
    .groups = (const OptionGroup[]){{"What to record", options, 0},
                                    {"The heap", heap_options, offsetof(Settings, heap)},
                                    {"Memory accesses", tool_options, offsetof(Settings, tools)},
                                    {"Counts that repeat", steadiness_options, offsetof(Settings, steadiness)},
                                    {"Regions", trigger_options, offsetof(Settings, triggers)},
                                    {"Times", timing_options, offsetof(Settings, timing)},
                                    {"Probes", probe_options, offsetof(Settings, timing.probes)},
                                    {"What to time", selector_options, offsetof(Settings, timing.selector)},
                                    {"Output", save_options, offsetof(Settings, save)},
                                    {"Sizes", param_options, offsetof(Settings, params)},
                                    {0}},
    .settings_size = sizeof(Settings),
    .runs_program = true,
    .run = run,
};
