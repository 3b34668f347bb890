// Shows a profile as a table.
#include "cli/view.h"

#include "cli/command.h"
#include "cli/progress.h"
#include "import/malloc_tuning.h"
#include "query/metric.h"

const Option view_options[] = {
    {"input", 'i', OPTION_TEXT, offsetof(ViewOptions, input), .value = "FILE",
     .help = "the profile to read (default: " DEFAULT_PROFILE ")"},
    {"focus", 0, OPTION_WORDS, offsetof(ViewOptions, focus), .value = "PATTERN",
     .help = "only what matches: a whole name, or else a regular expression"},
    {"ignore", 0, OPTION_WORDS, offsetof(ViewOptions, ignore), .value = "PATTERN", .help = "leave out what matches"},
    {"thread", 0, OPTION_TEXT, offsetof(ViewOptions, thread), .value = "WHICH",
     .help = "only this thread, by tid, number or name"},
    {"process", 0, OPTION_TEXT, offsetof(ViewOptions, process), .value = "WHICH",
     .help = "only this process, by pid, number or name"},
    {"region", 0, OPTION_TEXT, offsetof(ViewOptions, region), .value = "WHICH",
     .help = "only this region, by number or name"},
    {"benchmark", 0, OPTION_TEXT, offsetof(ViewOptions, benchmark), .value = "NAME",
     .help = "only this benchmark of `census bench`"},
    {"rank", 0, OPTION_TEXT, offsetof(ViewOptions, rank), .value = "LIST",
     .help = "only these ranks of a merged profile, as in 0,4-7"},
    {"main-only", 0, OPTION_FLAG, offsetof(ViewOptions, main_only), .help = "only code in the main executable"},
    {"weights", 0, OPTION_TEXT, offsetof(ViewOptions, weights), .value = "FILE",
     .help = "weigh cycles again, by a file as for `record --weights`"},
    {0},
};

Envelope view_envelope(const Profile *profile, Total totals[VIEW_MAX_TOTALS]) {
  const ProfileRun *run = &profile->run;
  size_t count = 0;
  bool has_counts = profile_counts_instructions(profile);
  uint64_t calls = 0;
  for (size_t i = 0; !has_counts && i < profile->functions.count; i++) calls += profile->functions.items[i].calls;
  totals[count++] = has_counts ? (Total){"instructions", run->instructions} : (Total){"calls", calls};
  bool has_run = profile->processes.count;  // not so for `mix --static`
  if (has_run && has_counts) totals[count++] = (Total){"rep_iterations", run->rep_iterations};
  return (Envelope){
      .command = profile->command.items,
      .command_count = profile->command.count,
      .has_exit_status = run->exit_status != PROFILE_NONE,
      .exit_status = (int)run->exit_status,
      .complete = run->complete,
      .warnings = profile->warnings.items,
      .warning_count = profile->warnings.count,
      .may_vary = profile->may_vary.items,
      .may_vary_count = profile->may_vary.count,
      .totals = totals,
      .total_count = count,
  };
}

Filter view_filter(const ViewOptions *options) {
  return (Filter){
      .focus = options->focus.items,
      .focus_count = options->focus.count,
      .ignore = options->ignore.items,
      .ignore_count = options->ignore.count,
      .thread = options->thread,
      .process = options->process,
      .region = options->region,
      .benchmark = options->benchmark,
      .rank = options->rank,
      .metrics = options->metric,
      .weights = options->weights,
      .own_code = options->own_code,
      .main_only = options->main_only,
  };
}

int view_show(const ViewOptions *options, MakeTable *make, const void *settings, Error *err) {
  malloc_tuning_apply();  // a large profile's arrays cost more to fault in than to fill
  progress_begin("reading the profile");
  Profile *profile = profile_read(options->input ? options->input : DEFAULT_PROFILE, err);
  return view_show_profile(profile, options, make, settings, err);
}

int view_show_profile(Profile *profile, const ViewOptions *options, MakeTable *make, const void *settings, Error *err) {
  if (!profile) return STATUS_ERROR;
  progress_begin("making the table");
  Filter filter = view_filter(options);
  Table table;
  bool shown = make(profile, &filter, settings, &table, err);
  if (shown) {
    Total totals[VIEW_MAX_TOTALS];
    Envelope envelope = view_envelope(profile, totals);
    shown = print_table(&table, &envelope, &options->print, err);
    table_free(&table);
  }
  profile_free(profile);
  return shown ? STATUS_OK : STATUS_ERROR;
}
