// census report: where a run's instructions went.
#include "views/report.h"

#include "cli/command.h"
#include "cli/view.h"
#include "views/across_ranks.h"

typedef struct {
  unsigned by;
  bool disassemble;
  bool per_path;
  bool inlined;
  const char *across;
  ViewOptions view;
} Settings;

static const char *view_name(unsigned index) { return report_view_name(index); }

static const Option options[] = {
    {"by", 0, OPTION_CHOICE, offsetof(Settings, by), "VIEW", "what a row is", .choices = view_name},
    METRIC_OPTION(Settings, view),
    OWN_CODE_OPTION(Settings, view),
    {
        "disassemble",
        0,
        OPTION_FLAG,
        offsetof(Settings, disassemble),
        .help = "by block, with the instructions of each",
    },
    {"per-path", 0, OPTION_FLAG, offsetof(Settings, per_path),
     .help = "a row for each call path: by object, or by block after `record --per-path`"},
    {"inlined", 0, OPTION_FLAG, offsetof(Settings, inlined),
     .help = "by function: a row for each function of the source, wherever it was inlined"},
    {"across", 0, OPTION_TEXT, offsetof(Settings, across), .value = "COLUMN",
     .help = "for a merged profile: the minimum, mean and maximum of this column across its ranks"},
    {0},
};

static bool make_table(const Profile *profile, const Filter *filter, const void *context, Table *table, Error *err) {
  const Settings *settings = context;
  ReportOptions report = {
      .by = view_name(settings->by),
      .filter = *filter,
      .limit = print_row_limit(&settings->view.print),
      .disassemble = settings->disassemble,
      .per_path = settings->per_path,
      .inlined = settings->inlined,
  };
  report.sums_helpers =
      !report.limit.top && !settings->view.print.top.given && !filter->own_code && !filter->focus_count;
  if (!settings->by && !filter->own_code && (report.disassemble || report.per_path)) report.by = "block";
  if (!report_make(profile, &report, table, err)) return false;
  if (across_ranks_add_columns(profile, &report, settings->across, table, err)) return true;
  table_free(table);
  return false;
}

static int run(const void *context, const Words *operands, Error *err) {
  (void)operands;
  const Settings *settings = context;
  return view_show(&settings->view, make_table, settings, err);
}

const Command report_command = {
    .name = "report",
    .summary = "show where the instructions went",
    .operands = "[FILE]",
    .description =
        "Shows a profile as a table, costliest rows first. Without filters, the rows add up to the run's total.",
    .examples =
        (const Example[]){{"report", "the costliest functions"},
                          {"report --by line --focus parse", "the lines of the function parse"},
                          {"report --by path", "the costliest call paths"},
                          {"report --by line --own-code", "your lines, with the cost of the libraries they call"},
                          {"report --by block --top 3 --disassemble", "the hottest machine code"},
                          {"report --by syscall --process make", "the system calls that make itself made"},
                          {"report --by call --sort time_ns", "the longest calls that --args or --trace kept"},
                          {"report --by object --per-path", "who read and wrote each object, after `record --data`"},
                          {"report --by finding", "the waste that `record --tool` found"},
                          {"report --main-only --json", "the program's own functions, for a script"},
                          {0}},
    .groups = (const OptionGroup[]){{"View", options, 0}, VIEW_OPTION_GROUPS(Settings, view), {0}},
    .settings_size = sizeof(Settings),
    .takes_profile = true,
    .run = run,
};
