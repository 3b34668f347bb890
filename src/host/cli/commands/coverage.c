// census coverage: what ran, how often, and what did not.
#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "cli/format/fields.h"
#include "cli/format/output.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/sources.h"
#include "cli/view.h"
#include "profile/gaps.h"
#include "views/coverage/rows.h"

typedef struct {
  unsigned by;
  bool unrun, system;
  const char *fail_under, *base;
  SourceOptions sources;
  ViewOptions view;
} Settings;

static const char *view_name(unsigned index) { return coverage_view(index) ? coverage_view(index)->name : NULL; }

static const Option options[] = {
    {"by", 0, OPTION_CHOICE, offsetof(Settings, by), "VIEW", "what a row is", .choices = view_name},
    {"unrun", 0, OPTION_FLAG, offsetof(Settings, unrun), .help = "only rows with something that never ran"},
    {"base", 0, OPTION_TEXT, offsetof(Settings, base), .value = "OLD",
     .help = "only what this run reached and the profile OLD did not"},
    {"system", 0, OPTION_FLAG, offsetof(Settings, system), .help = "count system headers and libraries too"},
    {"fail-under", 0, OPTION_TEXT, offsetof(Settings, fail_under), .value = "PERCENT",
     .help = "exit with 1 if less is covered: of lines, or with --by function, block or branch, of those"},
    {0},
};

// A limit is kept in millionths of a percent, so that the comparison is exact.
#define MILLION UINT64_C(1000000)

static bool parse_limit(const char *text, uint64_t *limit, Error *err) {
  char *end;
  double percent = strtod(text, &end);
  if (end == text || end != text + strspn(text, "0123456789.") || (*end && strcmp(end, "%") != 0) || percent > 100)
    return error_set(err, "--fail-under needs a percentage from 0 to 100, as in 80 or 92.5, not '%s'", text);
  *limit = (uint64_t)(percent * MILLION) + ((uint64_t)(percent * MILLION * 2) & 1);
  return true;
}

static void add_ratio(Text *text, Ratio ratio) {
  field_add_rate(text, (double)ratio.covered / (double)ratio.total);
  text_add(text, " (");
  text_add_number(text, ratio.covered, true);
  text_add(text, " of ");
  text_add_number(text, ratio.total, true);
  text_add(text, ")");
}

static void print_totals(const Coverage *coverage, bool markdown) {
  Output out = output_open(stdout);
  text_add(&out.text, "\n");
  for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
    Ratio ratio = coverage->total.of[measure];
    if (!ratio.total) continue;
    text_add_format(&out.text, markdown ? "- %s: " : "%-10s ", coverage_keys[measure][0]);
    add_ratio(&out.text, ratio);
    if (coverage->has_base) text_add_format(&out.text, ", %" PRIu64 " new", ratio.fresh);
    text_add(&out.text, "\n");
  }
  output_close(&out);
}

static bool print(const Profile *profile, const Coverage *coverage, const PrintOptions *format, Table *table,
                  Error *err) {
  Total totals[VIEW_MAX_TOTALS + 3 * MEASURE_COUNT];
  Envelope envelope = view_envelope(profile, totals);
  for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
    Ratio ratio = coverage->total.of[measure];
    if (!ratio.total && (measure == MEASURE_LINES || coverage_is_of_functions(profile))) continue;
    const uint64_t values[] = {ratio.total, ratio.covered, ratio.fresh};
    for (size_t i = 0; i < 2u + coverage->has_base; i++)
      totals[envelope.total_count++] = (Total){coverage_keys[measure][i], values[i]};
  }
  if (!print_table(table, &envelope, format, err)) return false;
  if (!format->json && !format->csv) print_totals(coverage, format->markdown);
  return true;
}

static Status apply_gate(const Settings *settings, const Profile *profile, const Coverage *coverage, uint64_t limit,
                         Error *err) {
  if (coverage->gap.text[0]) {
    error_set(err, "--fail-under cannot be checked, unless --ignore drops the module: %s", coverage->gap.text);
    return STATUS_ERROR;
  }
  CoverageMeasure measure = coverage_view(settings->by)->measure;
  Ratio ratio = coverage->total.of[measure];
  // A program that was not counted is missing from the total too.
  const char *gap = profile_find_gap(profile, ASPECT_COUNTS, NULL);
  if (!gap && !ratio.total) gap = "the counted code has nothing of that kind";
  if (gap) {
    error_set(err, "--fail-under cannot be checked: %s", gap);
    return STATUS_ERROR;
  }
  if (ratio.covered * 100 * MILLION >= limit * ratio.total) return STATUS_OK;
  Text text = {0};
  add_ratio(&text, ratio);
  error_set(err, "coverage of %s is %s, below --fail-under %s", coverage_keys[measure][0], text_string(&text),
            settings->fail_under);
  VECTOR_FREE(&text);
  return STATUS_GATE_FAILED;
}

static Status show(const Settings *settings, Profile *profile, const Profile *base, uint64_t limit, Error *err) {
  const CoverageView *view = coverage_view(settings->by);
  CoverageOptions wanted = {
      .filter = view_filter(&settings->view),
      .system = settings->system,
      .base = base,
      .needs_lines = view->needs_lines || (settings->fail_under && view->measure == MEASURE_LINES)};
  Table table = table_new(NULL, 0, 0);
  Coverage coverage;
  Status status = STATUS_ERROR;
  if (sources_coverage(profile, &settings->sources, wanted, &coverage, &table, err)) {
    view->fill(&(CoverageRows){profile, &coverage, settings->unrun, &table});
    if (!table.rows.count)
      table_note(&table, base              ? "this run reached nothing of that kind that the base did not"
                         : settings->unrun ? "all of it ran"
                                           : "the counted code has no conditional branch");
    if (print(profile, &coverage, &settings->view.print, &table, err))
      status = settings->fail_under ? apply_gate(settings, profile, &coverage, limit, err) : STATUS_OK;
  }
  coverage_free(&coverage);
  table_free(&table);
  return status;
}

// Where probes counted only functions, those are what is shown by default.
static bool suit_view(Settings *settings, const Profile *profile, Error *err) {
  if (!coverage_is_of_functions(profile)) return true;
  if (!settings->by)
    while (coverage_view(settings->by)->measure != MEASURE_FUNCTIONS) settings->by++;
  const CoverageView *view = coverage_view(settings->by);
  return coverage_check_probes(profile, view->measure == MEASURE_BLOCKS || view->measure == MEASURE_BRANCHES, err);
}

static int run(const void *context, const Words *operands, Error *err) {
  (void)operands;
  Settings suited = *(const Settings *)context, *settings = &suited;
  uint64_t limit = 0;
  if (settings->fail_under && !parse_limit(settings->fail_under, &limit, err)) return STATUS_ERROR;
  progress_begin("reading the profile");
  Profile *profile = profile_read(settings->view.input ? settings->view.input : DEFAULT_PROFILE, err);
  Profile *base = profile && settings->base ? profile_read(settings->base, err) : NULL;
  Status status = profile && (base || !settings->base) && suit_view(settings, profile, err)
                      ? show(settings, profile, base, limit, err)
                      : STATUS_ERROR;
  profile_free(base);
  profile_free(profile);
  return status;
}

const Command coverage_command = {
    .name = "coverage",
    .summary = "show which code ran and which did not",
    .operands = "[FILE]",
    .description =
        "Shows the coverage of your own programs and libraries, with execution counts. They need no instrumentation; "
        "lines need -g, and match the source best at -O0. LCOV_EXCL markers are honoured.",
    .examples = (const Example[]){{"coverage", "each source file, the most unrun lines first"},
                                  {"coverage --by line --unrun --focus parser.c", "the lines that never ran"},
                                  {"coverage --fail-under 80", "fail a build below 80% of lines"},
                                  {"coverage --by function --base census.data.old", "what only the last run reached"},
                                  {0}},
    .groups = (const OptionGroup[]){SOURCE_OPTION_GROUPS(Settings, options), {0}},
    .settings_size = sizeof(Settings),
    .takes_profile = true,
    .run = run,
};
