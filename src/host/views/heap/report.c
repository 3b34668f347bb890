// Filters the profile for a view, and works out the totals and the verdict on leaks that go with every view.
#include "views/heap/report.h"
#include "base/text.h"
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

typedef struct {
  HeapSum sum;
  HeapFigures suppressed;
} Totals;

static Totals sum_totals(const HeapReport *report, const bool *scopes, const bool *nodes) {
  size_t count = report->selection.paths.nodes.count;
  bool *suppressed = memory_zeroed(count, sizeof *suppressed);
  for (size_t i = 0; i < count; i++) suppressed[i] = report->suppressed[i] && (!nodes || nodes[i]);
  Totals totals = {heap_sum_all(report->profile, scopes, nodes),
                   heap_sum_all(report->profile, scopes, suppressed).figures};
  free(suppressed);
  return totals;
}

static void add_figures(const HeapReport *report, const char *prefix, const Totals *totals) {
  const HeapFigures *all = &totals->sum.figures;
  bool is_judged = totals->sum.is_judged;
  const struct {
    const char *key;
    uint64_t number;
    bool is_known;
  } figures[] = {
      {"allocations", all->allocations, true},
      {"bytes", all->bytes, true},
      {"peak_bytes", all->peak_bytes, true},
      {"temporary", all->temporary, true},
      {"live_bytes", all->live_bytes, true},
      {"lost_bytes", all->lost_bytes - totals->suppressed.lost_bytes, is_judged},
      {"lost_blocks", all->lost_blocks - totals->suppressed.lost_blocks, is_judged},
      {"reachable_bytes", all->reachable_bytes, is_judged},
      {"suppressed_bytes", totals->suppressed.lost_bytes, is_judged && report->options->suppressions->rules.count},
  };
  for (size_t i = 0; i < COUNT_OF(figures); i++) {
    Column column = {.key = arena_format(&report->table->arena, "%s%s", prefix, figures[i].key), .type = COLUMN_COUNT};
    if (figures[i].is_known) VECTOR_PUSH(&report->table->figures, (Figure){column, {.number = figures[i].number}});
  }
}

static void add_base_of_shares(Table *table, const HeapFigures *whole) {
  Text text = {0};
  text_add(&text, "Those totals are of what was chosen. Shares are of the whole run's ");
  text_add_number(&text, whole->bytes, true);
  text_add(&text, " bytes.");
  VECTOR_PUSH(&table->figures, (Figure){{.key = "base", .type = COLUMN_TEXT, .traits = COLUMN_BELOW},
                                        {.text = arena_string(&table->arena, text_string(&text))}});
  VECTOR_FREE(&text);
}

// Text heads its rows with their own totals. JSON has those too, after the whole run's.
static void add_totals(const HeapReport *report) {
  Totals whole = sum_totals(report, NULL, NULL),
         chosen = sum_totals(report, report->selection.scopes, report->selection.nodes);
  bool is_for_text = report->options->is_for_text,
       is_part = chosen.sum.figures.allocations != whole.sum.figures.allocations;
  add_figures(report, "", is_for_text && is_part ? &chosen : &whole);
  if (!is_for_text) add_figures(report, "chosen_", &chosen);
  if (is_for_text && is_part) add_base_of_shares(report->table, &whole.sum.figures);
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
