// The view by metric: what the profile has, with totals.
#include "views/views.h"

enum { TOTAL, NAME, UNIT, EXACT_BY, TOOL, DESCRIPTION };
static const Column columns[] = {
    [TOTAL] = {.key = "total", .type = COLUMN_COUNT},
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [UNIT] = {.key = "unit", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [EXACT_BY] = {.key = "exact_by", .type = COLUMN_TEXT},
    [TOOL] = {.key = "tool", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [DESCRIPTION] = {.key = "description", .type = COLUMN_TEXT},
};

static const char *exact_by(const Profile *profile, const Metric *metric) {
  if (metric->site == SITE_SHARED || metric->sum == DOES_NOT_ADD_UP) return "path";
  return metric_is_exact_on_paths(metric) && profile_has_paths(profile) ? "line, path" : "line";
}

static bool make(Report *report, Error *err) {
  static const char *const units[] = {[UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "ns", [UNIT_BYTES] = "bytes"};
  Metrics recorded = metrics_recorded(report->profile);
  const Metrics *listed = report->query.is_named ? &report->query.metrics : &recorded;
  VECTOR_EACH(metric, listed) {
    Row *row = view_add_row(report->table, query_chosen_total(&report->query, metric));
    row_set_text(row, NAME, metric_label(metric, &report->table->arena));
    row_set_text(row, UNIT,
                 metric->described && metric->described->unit ? metric->described->unit : units[metric->unit]);
    row_set_text(row, EXACT_BY, exact_by(report->profile, metric));
    row_set_text(row, TOOL, metric->tool);
    row_set_text(row, DESCRIPTION, metric->summary);
  }
  VECTOR_FREE(&recorded);
  return query_is_sound(&report->query, err);
}

const View metric_view = {.name = "metric", VIEW_COLUMNS(columns), .make = make};
