// census heap: where a run allocated, and what it lost.
#include "base/text.h"
#include "cli/command.h"
#include "cli/view.h"
#include "views/heap/report.h"

typedef struct {
  unsigned by;
  bool leaks, fail_on_leak;
  Words suppressions;
  ViewOptions view;
} Settings;

static const Option options[] = {
    {"by", 0, OPTION_CHOICE, offsetof(Settings, by), "VIEW", "what a row is", .choices = heap_view_name},
    {"leaks", 0, OPTION_FLAG, offsetof(Settings, leaks), .help = "only the sites that lost blocks"},
    {"fail-on-leak", 0, OPTION_FLAG, offsetof(Settings, fail_on_leak),
     .help = "exit with 1 if a block was lost, and with 2 if that is not known"},
    {"suppressions", 0, OPTION_WORDS, offsetof(Settings, suppressions), .value = "FILE",
     .help = "known leaks: on each line a pattern for a function, module or source file; or LeakSanitizer's or "
             "Valgrind's rules"},
    OWN_CODE_OPTION(Settings, view),
    {0},
};

typedef struct {
  const Settings *settings;
  const Suppressions *suppressions;
  LeakVerdict *verdict;
} Request;

static bool make_table(const Profile *profile, const Filter *filter, const void *context, Table *table, Error *err) {
  const Request *request = context;
  const Settings *settings = request->settings;
  const PrintOptions *print = &settings->view.print;
  HeapReportOptions report = {.by = settings->by,
                              .filter = *filter,
                              .limit = print_row_limit(print),
                              .suppressions = request->suppressions,
                              .leaks_only = settings->leaks,
                              .leaks_first = settings->fail_on_leak,
                              .is_for_text = !print->json && !print->csv};
  return heap_report_make(profile, &report, table, request->verdict, err);
}

static Status apply_gate(const LeakVerdict *verdict, Error *err) {
  if (!verdict->lost_blocks && !verdict->doubt.text[0]) return STATUS_OK;
  if (!verdict->lost_blocks) {
    error_set(err, "--fail-on-leak cannot be checked: %s", verdict->doubt.text);
    return STATUS_ERROR;
  }
  Text text = {0};
  text_add_number(&text, verdict->lost_bytes, true);
  text_add(&text, " bytes in ");
  text_add_number(&text, verdict->lost_blocks, true);
  error_set(err, "the program leaks: it lost %s block%s", text_string(&text), verdict->lost_blocks == 1 ? "" : "s");
  VECTOR_FREE(&text);
  return STATUS_GATE_FAILED;
}

static int run(const void *context, const Words *operands, Error *err) {
  (void)operands;
  const Settings *settings = context;
  Suppressions suppressions = {0};
  bool is_read = true;
  VECTOR_EACH(path, &settings->suppressions) is_read = is_read && suppressions_read(&suppressions, *path, err);
  LeakVerdict verdict = {0};
  Request request = {settings, &suppressions, &verdict};
  int status = is_read ? view_show(&settings->view, make_table, &request, err) : STATUS_ERROR;
  suppressions_free(&suppressions);
  return status == STATUS_OK && settings->fail_on_leak ? (int)apply_gate(&verdict, err) : status;
}

const Command heap_command = {
    .name = "heap",
    .summary = "show allocations, the peak and leaks",
    .operands = "[FILE]",
    .description =
        "Shows what `census record --heap` found. By site, a row is a call path that allocated: how often and how "
        "much, what it held at the heap's peak, how many of its blocks were freed at once, and what was lost or still "
        "reachable at the end.",
    .examples = (const Example[]){{"heap", "the sites that allocated the most bytes"},
                                  {"heap --sort peak_bytes", "what filled the heap at its peak"},
                                  {"heap --sort temporary", "allocations that could perhaps be avoided"},
                                  {"heap --by time", "how the heap grew"},
                                  {"heap --by call", "each call, after `record --heap --trace`"},
                                  {"heap --fail-on-leak --suppressions known.txt", "fail a build on a new leak"},
                                  {0}},
    .groups = (const OptionGroup[]){{"View", options, 0}, VIEW_OPTION_GROUPS(Settings, view), {0}},
    .settings_size = sizeof(Settings),
    .takes_profile = true,
    .run = run,
};
