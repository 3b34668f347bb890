// census instrument: writes a copy of a program or library that records its own profile.
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/commands/functions.h"
#include "cli/message.h"
#include "cli/recording/timing.h"
#include "cli/result_file.h"
#include "cli/view.h"
#include "launch/locate.h"
#include "probe/rewrite/rewrite.h"

typedef struct {
  const char *output;
  bool force, quiet;
  Words debug_dirs;
  RecordingPlan plan;
  TimingOptions timing;
} Settings;

static const Option options[] = {
    {"output", 'o', OPTION_TEXT, offsetof(Settings, output), .value = "FILE",
     .help = "the file to write (default: NAME.inst, in the current folder)"},
    {"force", 0, OPTION_FLAG, offsetof(Settings, force), .help = "replace a file that is not instrumented"},
    {"quiet", 'q', OPTION_FLAG, offsetof(Settings, quiet), .help = "print only warnings"},
    {"debug-dir", 0, OPTION_WORDS, offsetof(Settings, debug_dirs), .value = "DIR",
     .help = "another place for separate debug files"},
    {0},
};

static bool check_output(const char *input, const char *output, Error *err) {
  struct stat from, to;
  if (!*output || strcmp(output, "-") == 0) return error_set(err, "give -o the name of a file");
  if (stat(output, &to) != 0) return true;
  if (stat(input, &from) == 0 && from.st_dev == to.st_dev && from.st_ino == to.st_ino)
    return error_set(err, "%s is the input, which is never changed; choose another file with -o", output);
  return S_ISREG(to.st_mode) || error_set(err, "cannot write %s: %s; give -o the name of a file", output,
                                          S_ISDIR(to.st_mode) ? strerror(EISDIR) : "it is not a regular file");
}

static bool spares_others(const char *name, Error *err) {
  return rewrite_is_done(name) || error_set(err, "%s is not a file that `census instrument` wrote", name);
}

static bool instrument(const Settings *settings, Timing *timing, Binary *binary, const char *output, Error *err) {
  Probing *probing = &timing->probing;
  probing->wishes.watches_loader = probing->wishes.watches_process = false;
  if (!rewrite_prepare(binary, &probing->wishes, err))
    return error_prefix(err, "cannot instrument %s", binary_path(binary));
  PlanBytes plan = timing_plan(timing, binary, true);
  if (!timing_gather_warnings(timing, err)) return false;
  const Selector *selector = &timing->selector;
  if (!plan.size || !selector->selected_count)
    return error_set(err, "nothing in %s can be probed: %s", binary_path(binary),
                     selector->warnings.count ? selector->warnings.items[0] : "see `census functions --probe`");
  VECTOR_EACH(warning, &selector->warnings) message_warn(*warning);
  VECTOR_EACH(note, &selector->notes) message_warn(*note);
  RawPayload payload = {.recording = *timing->plan};
  ResultFile file;
  if (!result_file_open(&file, output, binary_path(binary), settings->force ? NULL : spares_others, err)) return false;
  bool is_whole = rewrite_write(binary, plan.bytes, &probing->image, payload, file.stream, err);
  if (!result_file_close(&file, is_whole, err)) return false;
  if (!settings->quiet)
    message_print(
        "wrote %s, with %zu function%s probed. %s, then: census report", output, selector->selected_count,
        selector->selected_count == 1 ? "" : "s",
        probing->wishes.start_kind == RAW_SITE_PROGRAM ? "Run it" : "Run a program with it in place of the original");
  return true;
}

static int run(const void *untyped, const Words *operands, Error *err) {
  const Settings *settings = untyped;
  RecordingPlan plan = settings->plan;
  plan.probe = true;
  char *input = locate_binary(operands->items[0]);
  char *output = settings->output ? memory_format("%s", settings->output) : memory_format("%s.inst", basename(input));
  Timing timing;
  bool is_done = timing_open(&timing, &plan, &settings->timing, &settings->debug_dirs, err);
  if (is_done && timing.simulates) {
    is_done = functions_simulate(&timing.selector, input, &settings->debug_dirs, err);
  } else if (is_done) {
    Binary *binary = check_output(input, output, err) ? binary_open(input, &timing.where, err) : NULL;
    is_done = binary && instrument(settings, &timing, binary, output, err);
    binary_close(binary);
  }
  timing_close(&timing);
  free(input);
  free(output);
  return is_done ? STATUS_OK : STATUS_ERROR;
}

const Command instrument_command = {
    .name = "instrument",
    .summary = "write a program or library that times its own functions",
    .operands = "PROGRAM_OR_LIBRARY",
    .description =
        "Writes a copy with probes in the selected functions. It runs natively, needs nothing of census, and "
        "leaves " DEFAULT_PROFILE
        ", or the file that CENSUS_OUTPUT names. A library keeps its soname. The input is not changed.",
    .examples =
        (const Example[]){
            {"instrument -o server.inst ./server", "then run ./server.inst, and `census report`"},
            {"instrument -R '^parse' -o probed/libfoo.so.1 libfoo.so.1", "then run with LD_LIBRARY_PATH=probed"},
            {"instrument --coverage block -o tests.inst ./tests", "for `census coverage`"},
            {0},
        },
    .groups = (const OptionGroup[]){{"Files", options, 0},
                                    {NULL, plan_argument_options, offsetof(Settings, plan)},
                                    {"Times", plan_timing_options, offsetof(Settings, plan)},
                                    {"Coverage", plan_coverage_options, offsetof(Settings, plan)},
                                    {"What to probe", selector_options, offsetof(Settings, timing.selector)},
                                    {0}},
    .settings_size = sizeof(Settings),
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
