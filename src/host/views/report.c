// Picks a view, filters the profile for it, and says why a result is empty.
#include <string.h>

#include "query/cycles/explain.h"
#include "query/cycles/metrics.h"
#include "views/report.h"
#include "views/views.h"

static const View *const views[] = {&function_view,    &module_view, &file_view,   &line_view,     &block_view,
                                    &instruction_view, &loop_view,   &thread_view, &process_view,  &region_view,
                                    &syscall_view,     &time_view,   &call_view,   &path_view,     &rank_view,
                                    &finding_view,     &object_view, &metric_view, &benchmark_view};

const char *report_view_name(size_t index) { return index < COUNT_OF(views) ? views[index]->name : NULL; }

Row *view_add_row(Table *table, uint64_t cost) {
  Row *row = table_add_row(table);
  row_set_number(row, 0, cost);
  return row;
}

Costs *report_by_scope(Report *report, size_t member, const uint32_t *regrouping, size_t count) {
  const Profile *profile = report->profile;
  uint32_t *groups = memory_zeroed(profile->scopes.count, sizeof *groups);
  for (size_t i = 0; i < profile->scopes.count; i++) {
    memcpy(&groups[i], (const char *)&profile->scopes.items[i] + member, sizeof *groups);
    if (regrouping) groups[i] = regrouping[groups[i]];
  }
  Costs *costs = memory_zeroed(report->query.metrics.count, sizeof *costs);
  for (size_t i = 0; i < report->query.metrics.count; i++)
    costs[i].own = query_by_scope(&report->query, &report->query.metrics.items[i], (Grouping){groups, count});
  free(groups);
  return costs;
}

Costs *report_by_function(Report *report, bool wants_inclusive) {
  Query *query = &report->query;
  Costs *costs = memory_zeroed(query->metrics.count, sizeof *costs);
  for (size_t i = 0; i < query->metrics.count; i++) {
    costs[i] = query_by_function(query, &query->metrics.items[i], (Grouping){0}, wants_inclusive && i < query->shown);
    if (!query->selection.split) continue;
    free(costs[i].own);
    costs[i].own =
        query_by_chosen_function(query, &query->metrics.items[i], (Grouping){.count = query->profile->functions.count});
  }
  return costs;
}

void report_free_costs(const Report *report, Costs *costs) {
  for (size_t i = 0; i < report->query.metrics.count; i++) query_costs_free(&costs[i]);
  free(costs);
}

// A function that only led to a metric's amounts has a row if the metric was named.
Row *report_add_row(Report *report, const Costs *costs, size_t index) {
  bool has_cost = false;
  for (size_t i = 0; i < report->query.metrics.count; i++)
    has_cost |= costs[i].own[index] || (report->query.is_named && costs[i].inclusive && costs[i].inclusive[index]);
  if (!has_cost) return NULL;
  Row *row = table_add_row(report->table);
  cost_columns_set_all(&report->columns, row, costs, index);
  return row;
}

Row *report_add_values(Report *report, const uint64_t *values) {
  Row *row = table_add_row(report->table);
  cost_columns_add(&report->columns, row, values);
  return row;
}

static const View *find_view(const char *name) {
  for (size_t i = 0; i < COUNT_OF(views); i++)
    if (!name || strcmp(name, views[i]->name) == 0) return views[i];
  return NULL;
}

bool report_takes_own_code(const char *by) { return find_view(by)->has_paths || find_view(by)->with_own_code; }

void view_explain_emptiness(const char *counted, const Filter *filter, Table *table) {
  bool is_filtered = filter->focus_count || filter->ignore_count || filter->process || filter->thread ||
                     filter->region || filter->benchmark || filter->rank || filter->main_only;
  if (!table->whole || !is_filtered) {
    table_note(table, "this run counted no %s", counted);
    return;
  }
  table_note(table, "no %s are left after%s%s%s%s%s%s%s%s", counted, filter->focus_count ? " --focus" : "",
             filter->ignore_count ? " --ignore" : "", filter->process ? " --process" : "",
             filter->thread ? " --thread" : "", filter->region ? " --region" : "",
             filter->benchmark ? " --benchmark" : "", filter->rank ? " --rank" : "",
             filter->main_only ? " --main-only" : "");
}

// A whole call's amount has no sum by function, and is shown by path.
static bool is_of_whole_calls(const Profile *profile, const char *name) {
  Metric metric;
  return name && metric_find(profile, name, &metric, &(Error){0}) && metric.sum == DOES_NOT_ADD_UP;
}

// NULL, with err set, if the options do not go together.
static const View *choose_view(const Profile *profile, const ReportOptions *options, Error *err) {
  const View *view = find_view(options->by);
  if (!view)
    error_set(err, "there is no view by '%s'", options->by);
  else if (options->disassemble && view != &block_view && view != &instruction_view)
    error_set(err, "--disassemble needs --by block; `census annotate` disassembles a function");
  else if (options->per_path && view != &object_view && view != &block_view)
    error_set(err, "--per-path needs --by block or object");
  else if (options->filter.own_code && !view->with_own_code && !view->has_paths)
    error_set(err, "--own-code needs --by function, file, line, path, object or finding");
  else if (options->inlined && (view != &function_view || options->filter.own_code))
    error_set(err, "--inlined needs --by function, without --own-code");
  else if (options->per_path && view == &block_view && !profile->path_blocks.count && profile->run.instructions)
    error_set(err, "this profile has no blocks per call path; use `census record --per-path`");
  else if (options->per_path && view == &block_view)
    return &path_block_view;
  else if (options->filter.own_code && view->with_own_code &&
           !instructions_metric->is_recorded(profile, instructions_metric, err))
    return NULL;
  else if (options->filter.own_code && view->with_own_code)
    return view->with_own_code;
  else if (view == &function_view && is_of_whole_calls(profile, options->filter.metrics))
    return &path_view;
  else if (options->inlined)
    return &source_function_view;
  else if (view != &loop_view || profile_check_blocks(profile, err))
    return view;
  else if (profile->plan.time_loops)
    return &timed_loop_view;
  else
    error_append(err, " or --time-loops");
  return NULL;
}

static bool add_costs(const View *view, Report *report, Error *err) {
  Query *query = &report->query;
  if (!cost_columns_begin(&report->columns, query, report->table, 0, view->has_inclusive ? 1 : NO_COLUMN, err))
    return false;
  view->add_costs(report);
  table_sort(report->table, 0);
  return cost_columns_end(&report->columns, err);
}

static bool add_rows(const View *view, Report *report, Error *err) {
  const Query *query = &report->query;
  Metric counted;
  if (view->metric && !metric_find(report->profile, view->metric, &counted, err)) return false;
  if (query->is_named && !(view->metric && query->shown == 1 && metric_is_same(query->metrics.items, &counted)))
    return error_set(err, "--by %s%s has columns of its own, and takes no %s--metric", view->name,
                     report->options->per_path ? " --per-path" : "", view->metric ? "other " : "");
  if (view == &path_block_view && !selection_open_paths(report->profile, &report->query.selection, err)) return false;
  view->add_rows(report->profile, &query->selection, report->options, report->table);
  table_sort(report->table, 0);
  return true;
}

static const char *counted_by(const View *view, const Query *query) {
  if (view->kind == QUERY_OF_SYSCALLS) return "system calls";
  return query->is_named || query->metrics.items->is_instructions ? query->metrics.items->name : "probed calls";
}

bool report_make(const Profile *profile, const ReportOptions *options, Table *table, Error *err) {
  Error refusal;
  const View *view = choose_view(profile, options, &refusal);
  if (!view) return error_set(err, "%s", refusal.text);
  const View *layout = view->columns ? view : &function_view;
  *table = table_new(layout->columns, layout->column_count - (view->lists_last && !options->disassemble),
                     profile->run.instructions);
  Report report = {profile, options, .table = table};
  Filter filter = view->add_costs ? cycles_prefer(profile, options->filter) : options->filter;
  bool done = query_open(profile, &filter, view->kind, table, &report.query, err);
  report.query.lender = options->lender;
  done = done && (view->make ? view->make(&report, err) : (view->add_costs ? add_costs : add_rows)(view, &report, err));
  if (done && !view->make && !table->rows.count && !table->notes.count)
    view_explain_emptiness(counted_by(view, &report.query), &options->filter, table);
  if (done && !options->lender && !options->is_brief) cycles_explain(&report.query, NULL);
  query_free(&report.query);
  if (!done) table_free(table);
  return done;
}
