// Filters the profile for a view, and works out the totals and the verdict on leaks that go with every view.
#include "views/heap/report.h"
#include "profile/gaps.h"
#include "query/heap/sums.h"
#include "views/heap/views.h"

static const HeapView *const views[] = {&heap_site_view, &heap_function_view, &heap_line_view,
                                        &heap_time_view, &heap_call_view,     &heap_bad_free_view};

const char *heap_view_name(unsigned index) { return index < COUNT_OF(views) ? views[index]->name : NULL; }

bool heap_view_sums_paths(unsigned index) { return views[index]->has_leaks && views[index] != &heap_site_view; }

static bool choose_nodes(HeapReport *report, Error *err) {
  const Profile *profile = report->profile;
  Selection *selection = &report->selection;
  if (!selection_make(profile, &report->options->filter, false, selection, report->table, err) ||
      !selection_open_paths(profile, selection, err))
    return false;
  const Paths *paths = &selection->paths;
  if (!heap_nodes_are_sound(profile, paths->nodes.count))
    return error_set(err, "the profile is damaged: its heap refers to call paths that it lacks");
  selection_filter_paths(selection);
  for (uint32_t node = 1; node < paths->nodes.count; node++)
    selection->nodes[node] &= selection_shows_frame(profile, selection, paths_edge(paths, node)->caller);
  return true;
}

static void add_figure(Table *table, const char *key, uint64_t number) {
  VECTOR_PUSH(&table->figures, (Figure){{.key = key, .type = COLUMN_COUNT}, {.number = number}});
}

static void add_totals(const HeapReport *report) {
  Table *table = report->table;
  HeapSum all = heap_sum_all(report->profile, NULL, NULL);
  HeapFigures suppressed = heap_sum_all(report->profile, NULL, report->suppressed).figures;
  add_figure(table, "allocations", all.figures.allocations);
  add_figure(table, "bytes", all.figures.bytes);
  add_figure(table, "peak_bytes", all.figures.peak_bytes);
  add_figure(table, "temporary", all.figures.temporary);
  add_figure(table, "live_bytes", all.figures.live_bytes);
  if (!all.is_judged) return;
  add_figure(table, "lost_bytes", all.figures.lost_bytes - suppressed.lost_bytes);
  add_figure(table, "lost_blocks", all.figures.lost_blocks - suppressed.lost_blocks);
  add_figure(table, "reachable_bytes", all.figures.reachable_bytes);
  if (report->options->suppressions->rules.count) add_figure(table, "suppressed_bytes", suppressed.lost_bytes);
}

// A gate that looked at nothing has seen no leak.
static bool chooses_anything(const HeapReport *report) {
  const Selection *selection = &report->selection;
  const Profile *profile = report->profile;
  bool has_scope = false, has_function = !selection->focused;
  for (size_t i = 0; i < profile->scopes.count; i++) has_scope |= selection->scopes[i];
  for (size_t i = 0; !has_function && i < profile->functions.count; i++)
    has_function =
        selection->focused[i] && (profile->functions.items[i].instructions || profile->functions.items[i].calls);
  for (size_t i = 0; !has_function && i < profile->inline_names.count; i++)
    has_function = selection->focused[profile->functions.count + i];
  return has_scope && has_function;
}

static LeakVerdict judge(const HeapReport *report) {
  const Profile *profile = report->profile;
  LeakVerdict verdict = {0};
  bool *has_live_blocks = memory_zeroed(profile->scopes.count, sizeof *has_live_blocks);
  VECTOR_EACH(site, &profile->heap_sites) {
    if (!report->selection.scopes[site->scope] || !report->selection.nodes[site->node]) continue;
    has_live_blocks[site->scope] |= site->figures.live_blocks != 0;
    if (report->suppressed[site->node]) continue;
    verdict.lost_bytes += site->figures.lost_bytes;
    verdict.lost_blocks += site->figures.lost_blocks;
  }
  const char *gap = profile_find_gap(profile, ASPECT_LEAKS, has_live_blocks);
  free(has_live_blocks);
  if (gap) table_note(report->table, "%s; see live_bytes for what it held", gap);
  if (!gap) gap = profile_find_gap(profile, ASPECT_ALLOCATIONS, report->selection.scopes);
  if (!gap && !chooses_anything(report)) gap = "nothing of what was chosen ran";
  if (gap) error_set(&verdict.doubt, "%s", gap);
  return verdict;
}

bool heap_report_make(const Profile *profile, const HeapReportOptions *options, Table *table, LeakVerdict *verdict,
                      Error *err) {
  const HeapView *view = views[options->by];
  if (!profile_has_heap(profile)) return error_set(err, "this profile has no heap; use `census record --heap`");
  if (options->leaks_only && !view->has_leaks) return error_set(err, "--leaks needs --by site, function or line");
  bool drops_last = !options->is_for_text && view->last_is_for_text;
  *table = table_new(view->columns, view->column_count - drops_last, 0);
  HeapReport report = {.profile = profile, .options = options, .table = table};
  bool is_made = choose_nodes(&report, err);
  if (is_made) {
    report.suppressed = suppressions_apply(options->suppressions, profile, &report.selection.paths, table);
    selection_shorten_paths(profile, &report.selection);
    report.places = places_new(profile, &report.selection.paths, table);
    view->add_rows(&report);
    add_totals(&report);
    *verdict = judge(&report);
    places_free(&report.places);
    free(report.suppressed);
  } else {
    table_free(table);
  }
  selection_free(&report.selection);
  return is_made;
}
