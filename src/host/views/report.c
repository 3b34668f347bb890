// Picks a view, filters the profile for it, and says why a result is empty.
#include <string.h>

#include "query/probed.h"
#include "views/metric_views.h"
#include "views/views.h"

static const View *const views[] = {
    &function_view, &module_view,  &line_view, &block_view, &instruction_view, &loop_view, &thread_view,  &process_view,
    &region_view,   &syscall_view, &time_view, &call_view,  &path_view,        &rank_view, &finding_view, &object_view};

const char *report_view_name(size_t index) { return index < COUNT_OF(views) ? views[index]->name : NULL; }

Row *view_add_row(Table *table, uint64_t cost) {
  Row *row = table_add_row(table);
  row_set_number(row, 0, cost);
  return row;
}

void view_set_position(Row *row, size_t column, const Profile *profile, uint32_t file, uint32_t line) {
  row_set_text(row, column, profile_file_path(profile, file));
  if (line) row_set_number(row, column + 1, line);
}

static const View *find_view(const char *name) {
  for (size_t i = 0; i < COUNT_OF(views); i++)
    if (!name || strcmp(name, views[i]->name) == 0) return views[i];
  return NULL;
}

void view_explain_emptiness(const char *counted, const Filter *filter, Table *table) {
  bool is_filtered = filter->focus_count || filter->ignore_count || filter->process || filter->thread ||
                     filter->region || filter->rank || filter->main_only;
  if (!table->whole || !is_filtered) {
    table_note(table, "this run counted no %s", counted);
    return;
  }
  table_note(table, "no %s are left after%s%s%s%s%s%s%s", counted, filter->focus_count ? " --focus" : "",
             filter->ignore_count ? " --ignore" : "", filter->process ? " --process" : "",
             filter->thread ? " --thread" : "", filter->region ? " --region" : "", filter->rank ? " --rank" : "",
             filter->main_only ? " --main-only" : "");
}

static bool prepare_paths(const Profile *profile, const View *view, Selection *selection, Error *err) {
  if (view->needs == NEEDS_NO_PATHS) return true;
  // The profile has each function's totals for the whole run.
  if (view->needs == NEEDS_PATHS_IF_SCOPED && !selection->metric &&
      (!profile_has_paths(profile) || !memchr(selection->scopes, false, profile->scopes.count)))
    return true;
  if (!selection_open_paths(profile, selection, err)) return false;
  if (view->needs == NEEDS_FILTERED_PATHS) selection_filter_paths(selection);
  return true;
}

// NULL, with err set, if the view cannot count it. A whole call's amount has no sum by function, and is shown by path.
static const View *view_for_metric(const Profile *profile, const View *view, const ReportOptions *options, Error *err) {
  if (options->own_code || (view != &function_view && view != &path_view && view != &finding_view)) {
    error_set(err, "--metric needs --by function, path or finding%s", options->own_code ? ", without --own-code" : "");
    return NULL;
  }
  const ProfileMetric *metric = filter_find_metric(profile, &options->filter, err);
  if (!metric) return NULL;
  return view == &function_view && metric->kind == METRIC_WHOLE ? &path_view : view;
}

static bool shows_code(const View *view) {
  return view == &line_view || view == &block_view || view == &instruction_view || view == &loop_view;
}

// The view to use for a profile that may be from probes; NULL if it lacks the data.
static const View *suit_to_probes(const Profile *profile, const View *view, Error *err) {
  static const View *const weighed[] = {&function_view, &module_view, &thread_view, &process_view,
                                        &time_view,     &call_view,   &path_view,   &rank_view};
  if (view->make) return view;
  for (size_t i = 0; i < COUNT_OF(weighed); i++)
    if (view == weighed[i]) return view;
  Error cause;
  if (probed_check_counts(profile, shows_code(view), &cause)) return view;
  if (view == &loop_view && profile_has_option(profile, "--time-loops")) return &timed_loop_view;
  error_set(err, "%s%s", cause.text, view == &loop_view ? " or --time-loops" : "");
  return NULL;
}

bool report_make(const Profile *profile, const ReportOptions *options, Table *table, Error *err) {
  const View *view = find_view(options->by);
  if (!view) return error_set(err, "there is no view by '%s'", options->by);
  if (options->disassemble && view != &block_view && view != &instruction_view)
    return error_set(err, "--disassemble needs --by block; `census annotate` disassembles a function");
  if (options->filter.metric && !(view = view_for_metric(profile, view, options, err))) return false;
  if (options->per_path && view != &object_view) {
    if (view != &block_view) return error_set(err, "--per-path needs --by block or object");
    if (!profile->path_blocks.count && profile->run.instructions)
      return error_set(err, "this profile has no blocks per call path; use `census record --per-path`");
    view = &path_block_view;
  }
  if (options->own_code) {
    if (view != &function_view && view != &line_view) return error_set(err, "--own-code needs --by function or line");
    view = view == &line_view ? &own_line_view : &own_function_view;
  }
  if (!(view = suit_to_probes(profile, view, err))) return false;
  const View *layout = view->columns ? view : &function_view;
  *table = table_new(layout->columns, layout->column_count, profile->run.instructions);
  Selection selection = {0};
  bool done = (view->make || metric_view_begin(profile, &options->filter, table, err)) &&
              selection_make(profile, &options->filter, view->of_syscalls, &selection, table, err) &&
              prepare_paths(profile, view, &selection, err);
  if (done && view->make) {
    done = view->make(profile, &selection, options, table, err);
  } else if (done) {
    view->add_rows(profile, &selection, options, table);
    table_sort(table, 0);
    if (!shows_code(view)) probed_restate(profile, table);
    if (shows_code(view) && profile_is_probed(profile)) table_note(table, "only the probed functions are counted");
    metric_view_end(profile, &options->filter, table);
    const char *counted = view->of_syscalls            ? "system calls"
                          : profile_is_probed(profile) ? "probed calls"
                                                       : "instructions";
    if (!table->rows.count && !table->notes.count)
      view_explain_emptiness(options->filter.metric ? options->filter.metric : counted, &options->filter, table);
  }
  if (!done) table_free(table);
  selection_free(&selection);
  return done;
}
