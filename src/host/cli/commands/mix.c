// census mix: which kinds of instruction ran.
#include "views/mix/mix.h"

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/view.h"
#include "launch/locate.h"
#include "query/metric.h"

typedef struct {
  unsigned by, per;
  const char *binary;
  ViewOptions view;
} Settings;

static const Option options[] = {
    {"by", 0, OPTION_CHOICE, offsetof(Settings, by), "KIND", "what a row is", .choices = mix_key_name},
    {"per", 0, OPTION_CHOICE, offsetof(Settings, per), "GROUP", "give rows of its own to each",
     .choices = mix_grouping_name},
    {"static", 0, OPTION_TEXT, offsetof(Settings, binary), "BINARY",
     .help = "count the instructions in a program or library, and read no profile"},
    {0},
};

static bool make_table(const Profile *profile, const Filter *filter, const void *context, Table *table, Error *err) {
  const Settings *settings = context;
  if (!profile_check_blocks(profile, err)) return false;
  MixOptions mix = {settings->by, settings->per, *filter, .is_static = settings->binary != NULL};
  ClassifiedCode classified = classified_make(profile, true);
  bool done = mix_make(&classified, &mix, table, err);
  classified_free(&classified);
  if (done && !profile_counts_instructions(profile)) table_note(table, "only the probed functions are counted");
  return done;
}

static const char *option_that_needs_a_run(const Settings *settings) {
  const ViewOptions *view = &settings->view;
  if (settings->per == MIX_PER_THREAD) return "--per thread";
  return view->input       ? "--input"
         : view->thread    ? "--thread"
         : view->process   ? "--process"
         : view->benchmark ? "--benchmark"
         : view->region    ? "--region"
         : view->rank      ? "--rank"
                           : NULL;
}

static Profile *read_binary(const Settings *settings, Error *err) {
  const char *option = option_that_needs_a_run(settings);
  if (option) {
    error_set(err, "%s needs a run, and --static has none; leave one of them out", option);
    return NULL;
  }
  progress_begin("reading the binary");
  char *path = locate_binary(settings->binary);
  Profile *profile = mix_read_binary(path, settings->view.focus.count || settings->view.ignore.count, err);
  free(path);
  return profile;
}

static int run(const void *context, const Words *operands, Error *err) {
  (void)operands;
  const Settings *settings = context;
  if (!settings->binary) return view_show(&settings->view, make_table, settings, err);
  return view_show_profile(read_binary(settings, err), &settings->view, make_table, settings, err);
}

const Command mix_command = {
    .name = "mix",
    .summary = "show which kinds of instruction ran",
    .operands = "[FILE]",
    .description =
        "Shows how often each kind of instruction ran (count), and how many of them the code has (static_count). "
        "Rows by memory overlap. By flops, the counts are of operations: one for each lane, masked or not, and two "
        "for a fused multiply-add. A REP counts once, and moves bytes on each repetition.",
    .examples = (const Example[]){{"mix", "the commonest opcodes"},
                                  {"mix --by extension --per function --main-only", "which functions use AVX"},
                                  {"mix --by flops --focus multiply", "one function's flops and arithmetic intensity"},
                                  {"mix --by extension --static ./server", "which extensions a program contains"},
                                  {0}},
    .groups = (const OptionGroup[]){{"View", options, 0}, VIEW_OPTION_GROUPS(Settings, view), {0}},
    .settings_size = sizeof(Settings),
    .takes_profile = true,
    .run = run,
};
