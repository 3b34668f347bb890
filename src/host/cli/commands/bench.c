// census bench: one profile with a result for each benchmark of a suite.
#include <errno.h>
#include <unistd.h>

#include "cli/bench/measure.h"
#include "cli/bench/sources.h"
#include "cli/bench/workshop.h"
#include "cli/command.h"
#include "cli/format/fields.h"
#include "cli/message.h"
#include "cli/recording/summary.h"
#include "cli/view.h"
#include "launch/locate.h"
#include "views/report.h"

enum { SHOWN_BENCHMARKS = 50 };

typedef struct {
  const char *from;
  Words environment;
  RecordSettings record;
} Settings;

static const Option options[] = {
    {"from", 0, OPTION_TEXT, offsetof(Settings, from), .value = "FILE",
     .help = "run the commands of a file, whose lines are NAME: COMMAND"},
    {"env", 0, OPTION_WORDS, offsetof(Settings, environment), .value = "NAME[=VALUE]",
     .help = "give the benchmarks this variable too"},
    {0},
};

static void print_summary(const Profile *profile, const char *name) {
  Table table;
  if (!report_make(profile, &(ReportOptions){.by = "benchmark", .is_brief = true}, &table, &(Error){0})) return;
  size_t count = table.rows.count, shown = count < SHOWN_BENCHMARKS ? count : SHOWN_BENCHMARKS;
  message_print("%zu benchmark%s in %s; each figure is for one lap", count, count == 1 ? "" : "s", name);
  Output out = output_open(stderr);
  format_text_rows(&out, &table, shown);
  if (shown < count) text_add(&out.text, "`census report --by benchmark --top 0` shows them all\n");
  output_close(&out);
  table_free(&table);
}

static int save(Results *results, const Words *command, const Destination *destination, Error *err) {
  Profile *profile = results_join(results, command, err);
  if (!profile) return STATUS_RUN_ERROR;
  bool done = destination_write(destination, profile, err);
  if (done && !results->settings->save.quiet && results->parts.count) print_summary(profile, destination->name);
  profile->warnings.count -= results->failures.count;  // each was told of as it happened
  if (done) summary_print_warnings(profile);
  profile_free(profile);
  if (!done) return STATUS_RUN_ERROR;
  size_t failures = results->failures.count;
  if (failures) error_set(err, "%zu benchmark%s failed", failures, failures == 1 ? "" : "s");
  return failures ? STATUS_GATE_FAILED : STATUS_OK;
}

static int measure(const Settings *settings, const Words *command, const Destination *destination, Workshop *shop,
                   Error *err) {
  RecordSettings record = settings->record;
  record.plan.bench = record.plan.as_valgrind = record.plan.reproducible = record.plan.cycles = true;
  Results results = {shop, &record, .parts = {0}};
  Suite model = {*command, sources_environment(&settings->environment, shop), .folder = NULL};
  Suites suites = {0};
  bool done = settings->from ? sources_of_file(shop, settings->from, &model, &suites, err)
                             : sources_of_command(shop, &model, &suites, err);
  VECTOR_EACH(suite, &suites) {
    done = done && results_measure(&results, suite, err);
    suite_free(suite);
  }
  Words file = {(const char *[]){settings->from}, 1, 0};
  int status = done ? save(&results, settings->from ? &file : command, destination, err) : STATUS_RUN_ERROR;
  VECTOR_FREE(&suites);
  VECTOR_FREE(&model.environment);
  results_free(&results);
  return status;
}

static int run(const void *context, const Words *command, Error *err) {
  const Settings *settings = context;
  if (!settings->from == !command->count) {
    error_set(err, "%s; use: census bench [options] -- PROGRAM [ARG ...], or census bench --from FILE",
              settings->from ? "--from takes no program" : "missing operand");
    return STATUS_RUN_ERROR;
  }
  bool exists = false;
  char *program = command->count ? locate_program(command->items[0], &exists, err) : NULL;
  if (program && access(program, X_OK) != 0) {
    exists = errno != ENOENT;
    error_set(err, "cannot run %s: %s", program, strerror(errno));
  }
  free(program);
  if (err->text[0]) return exists ? STATUS_CANNOT_RUN : STATUS_NOT_FOUND;
  Destination destination;
  Workshop shop = {0};
  int status = STATUS_RUN_ERROR;
  if (conclude_check_output(&settings->record.save, DEFAULT_PROFILE, &destination, err) && workshop_open(&shop, err) &&
      sources_prepare(&shop, err))
    status = measure(settings, command, &destination, &shop, err);
  workshop_close(&shop);
  destination_free(&destination);
  return status;
}

const Command bench_command = {
    .name = "bench",
    .summary = "count one lap of each benchmark of a suite",
    .operands = "-- PROGRAM [ARG ...]",
    .description =
        "Runs each benchmark of Google Benchmark, Go's testing.B or Criterion, or of a program with markers or "
        "callgrind's "
        "requests, and writes " DEFAULT_PROFILE
        " with the cost of one lap of each. PROGRAM may be `go test` or `cargo "
        "bench`, and its own filter chooses the benchmarks. It implies --reproducible, --cycles and a fixed "
        "environment. "
        "It exits 1 if a benchmark failed, and 125 for its own failures.",
    .examples = (const Example[]){{"bench -o new.data -- ./benchmarks",
                                   "then `check old.data new.data --benchmark-limit instructions=1%`"},
                                  {"bench -- go test -bench Parse ./...", "some benchmarks of each Go package"},
                                  {"bench -- cargo bench", "those of Criterion"},
                                  {"bench --from commands.txt", "whole commands"},
                                  {0}},
    .groups = (const OptionGroup[]){{"What to run", options, 0},
                                    {NULL, debug_options, offsetof(Settings, record.debug_dirs)},
                                    {"Counts that repeat", plan_steadiness_options, offsetof(Settings, record.plan)},
                                    {"Cycles", machine_options, offsetof(Settings, record.machine)},
                                    {"Output", save_options, offsetof(Settings, record.save)},
                                    {0}},
    .settings_size = sizeof(Settings),
    .runs_program = true,
    .run = run,
};
