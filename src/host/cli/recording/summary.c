// Prints the totals, the top functions, the hottest path, the warnings and the next command to type.
#include "cli/recording/summary.h"

#include <string.h>
#include <sys/param.h>

#include "base/shorten.h"
#include "cli/format/fields.h"
#include "cli/format/formats.h"
#include "cli/recording/hints.h"
#include "cli/view.h"
#include "profile/runtimes.h"
#include "query/cycles/explain.h"
#include "query/findings.h"
#include "query/heap/sums.h"
#include "views/report.h"

enum { TOP_FUNCTIONS = 10, TOP_TIMED_FUNCTIONS = 5, TOP_METRICS = 4, TOP_WARNINGS = 4, UNLIMITED_PATH_WIDTH = 200 };

// A script's cost is in its runtime's functions, unless those are charged to it.
static bool shows_own_code(const Profile *profile) {
  return profile_has_paths(profile) && profile_has_scripts(profile);
}

static void add_top_rows(Output *out, const Profile *profile, const char *view, size_t count) {
  Table table;
  Error err;
  ReportOptions options = {.by = view, .filter.own_code = strcmp(view, "function") == 0 && shows_own_code(profile)};
  if (!report_make(profile, &options, &table, &err)) return;
  if (table.rows.count) {
    format_text_rows(out, &table, MIN(table.rows.count, count));
    text_add(&out->text, "\n");
  }
  if (explanation_of(&table) && strcmp(view, "function") == 0) {
    text_add_escaped(&out->text, explanation_of(&table));
    text_add(&out->text, "\n");
  }
  table_free(&table);
}

// The one with the most instructions of its own.
static void add_hottest_path(Output *out, const Profile *profile) {
  Table table;
  Error err;
  if (!report_make(profile, &(ReportOptions){.by = "path", .limit.top = 1, .is_brief = true}, &table, &err)) return;
  if (table.rows.count) {
    const Row *row = table.rows.items[0];
    size_t start = out->text.count, column = (size_t)table_find_column(&table, "path");
    text_add(&out->text, "Hottest path (");
    size_t cost = 0;
    while (!(table.columns[cost].traits & COLUMN_SHARE) || table.columns[cost].traits & COLUMN_UNMEASURED) cost++;
    field_add_value(&out->text, &(Field){table.columns, cost, true, true}, row, table.whole);
    text_add(&out->text, "): ");
    size_t used = out->text.count - start;
    size_t width = MAX(MIN(out->width, UNLIMITED_PATH_WIDTH), 2 * used) - used;
    Text path = {0};
    field_add_cell(&path, &table.columns[column], row->cells[column]);
    shorten_chain(&path, width, CHAIN_OF_CALLEES);
    text_add_format(&out->text, "%s\n", text_string(&path));
    VECTOR_FREE(&path);
  }
  table_free(&table);
}

static void add_warnings(Text *text, const ProfileTexts *warnings) {
  for (size_t i = 0; i < MIN(warnings->count, TOP_WARNINGS); i++) {
    text_add(text, "census: warning: ");
    text_add_escaped(text, warnings->items[i]);
    text_add(text, "\n");
  }
  if (warnings->count > TOP_WARNINGS)
    text_add_format(text, "census: the report has all %zu warnings\n", warnings->count);
}

void summary_print_warnings(const Profile *profile) {
  Output out = output_open(stderr);
  add_warnings(&out.text, &profile->warnings);
  output_close(&out);
}

static void add_may_vary(Text *text, const ProfileTexts *causes) {
  VECTOR_EACH(cause, causes)
  text_add_format(text, "%s%s", cause == causes->items ? "Could still vary: " : "; ", *cause);
  if (causes->count) text_add(text, "\n");
}

static void add_count(Text *text, size_t count, const char *things) {
  if (count < 2) return;
  text_add(text, ", ");
  text_add_number(text, count, true);
  text_add_format(text, " %s", things);
}

static void add_figure(Text *text, uint64_t number, const char *words) {
  text_add_number(text, number, true);
  text_add(text, words);
}

static void add_serial_share(Text *text, const Profile *profile) {
  uint64_t all = profile->run.scheduled_instructions, serial = profile->run.serial_instructions;
  if (!all || profile->threads.count < 2) return;
  text_add_format(text, "Serial: %.1f%%. Of ", 100.0 * (double)serial / (double)all);
  add_figure(text, all, " instructions, the longest chain that had to run in order has ");
  add_figure(text, serial, "\n");
}

static void add_heap(Text *text, const Profile *profile) {
  if (!profile->heap_sites.count) return;
  HeapSum all = heap_sum_all(profile, NULL, NULL);
  text_add(text, "Heap: ");
  add_figure(text, all.figures.allocations, all.figures.allocations == 1 ? " allocation, " : " allocations, ");
  add_figure(text, all.figures.bytes, " bytes, ");
  add_figure(text, all.figures.peak_bytes, " at the peak, ");
  add_figure(text, all.is_judged ? all.figures.lost_bytes : all.figures.live_bytes,
             all.is_judged ? " lost\n" : " live\n");
}

// As in "dead-stores: dead_bytes 12, 4.8% of 250". Returns whether a plug-in has any metric.
static bool add_findings(Text *text, const Profile *profile) {
  Error none;
  bool *shown = findings_choose_metrics(&(Query){.profile = profile}, &none);
  size_t count = 0;
  for (size_t i = 0; shown && i < profile->metrics.count && count < TOP_METRICS; i++) {
    const ProfileMetric *metric = &profile->metrics.items[i];
    if (!shown[i]) continue;
    count++;
    text_add_escaped(text, metric->tool);
    text_add(text, ": ");
    text_add_escaped(text, metric->name);
    text_add(text, " ");
    text_add_number(text, findings_total(metric), true);
    if (findings_have_share(metric)) {
      text_add_format(text, ", %.1f%% of ", 100.0 * (double)metric->total / (double)metric->whole);
      text_add_number(text, metric->whole, true);
    }
    text_add(text, "\n");
  }
  free(shown);
  return count;
}

static const char *next_command(const Profile *profile, bool has_findings) {
  if (has_findings) return "report --by finding";
  if (profile->objects.count) return "report --by object";
  if (profile_has_heap(profile)) return "heap";
  return shows_own_code(profile) ? "report --own-code" : "report";
}

static void add_next_step(Text *text, const Profile *profile, const char *name, bool has_findings) {
  text_add(text, "Wrote ");
  text_add_command(text, &name, 1);
  add_count(text, profile->processes.count, "processes");
  if (profile->threads.count > profile->processes.count) add_count(text, profile->threads.count, "threads");
  text_add_format(text, ". Next: census %s", next_command(profile, has_findings));
  if (strcmp(name, DEFAULT_PROFILE) != 0) {
    text_add(text, " -i ");
    text_add_command(text, &name, 1);
  }
  text_add(text, "\n");
}

Output summary_draft(const Profile *profile, const char *name) {
  Total totals[VIEW_MAX_TOTALS];
  Envelope envelope = view_envelope(profile, totals);
  Output out = output_draft(stderr);
  format_text_title(&out, "census: ", &envelope);
  size_t timed = profile->timers.count && profile_counts_instructions(profile) ? TOP_TIMED_FUNCTIONS : 0;
  add_top_rows(&out, profile, "function", TOP_FUNCTIONS - timed);
  if (timed) add_top_rows(&out, profile, "time", timed);
  if (profile_is_probed(profile) && !totals[0].value)
    text_add(&out.text, "No probed function was called; `census functions --probe` lists those that are selected.\n");
  add_hottest_path(&out, profile);
  add_serial_share(&out.text, profile);
  add_heap(&out.text, profile);
  bool has_findings = add_findings(&out.text, profile);
  add_may_vary(&out.text, &profile->may_vary);
  hints_add(&out.text, profile);
  add_warnings(&out.text, &profile->warnings);
  if (name) add_next_step(&out.text, profile, name, has_findings);
  return out;
}
