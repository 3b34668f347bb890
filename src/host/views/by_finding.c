// The view by finding: what plug-ins charged to source lines on call paths, or to pairs of them.
#include <string.h>

#include "query/findings.h"
#include "views/heap/places.h"
#include "views/views.h"

enum {
  VALUE,
  SHARE,
  DETAIL,
  PLACE,
  OTHER_PLACE = PLACE + PLACE_COLUMN_COUNT,
  OBJECT = OTHER_PLACE + PLACE_COLUMN_COUNT,
  OBJECT_KIND,
  OBJECT_PATH,
  METRIC,
  TOOL,
  UNIT,
  CHAINS
};
static const Column columns[] = {
    [VALUE] = {.key = "value", .type = COLUMN_COUNT},
    [SHARE] = {.key = "share", .type = COLUMN_REAL, .traits = COLUMN_RATE},
    [DETAIL] = {.key = "detail", .type = COLUMN_COUNT},
    [PLACE] = PLACE_COLUMNS,
    [OTHER_PLACE] = PLACE_COLUMNS,
    [OBJECT] = {.key = "object", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [OBJECT_KIND] = {.key = "object_kind", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [OBJECT_PATH] = {"object_path", COLUMN_LIST, COLUMN_DETAIL, path_item_columns,
                     .item_column_count = COUNT_OF(path_item_columns)},
    [METRIC] = {.key = "metric", .type = COLUMN_TEXT},
    [TOOL] = {.key = "tool", .type = COLUMN_TEXT},
    [UNIT] = {.key = "unit", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [CHAINS] = {"description", COLUMN_LIST, COLUMN_BELOW, caller_item_columns,
                .item_column_count = COUNT_OF(caller_item_columns)},
};

static const char *joined(Table *table, const char *first, const char *second, const char *third) {
  char *text = memory_format("%s%s%s", first, second, third);
  const char *kept = arena_string(&table->arena, text);
  free(text);
  return kept;
}

static uint64_t whole_of(const ProfileMetric *metric) { return metric->whole ? metric->whole : metric->total; }

static Cell share_of(const ProfileMetric *metric, uint64_t amount) {
  return (Cell){.real = whole_of(metric) ? (double)amount / (double)whole_of(metric) : 0};
}

static bool has_figure(const Table *table, const char *key) {
  VECTOR_EACH(figure, &table->figures) {
    if (strcmp(figure->column.key, key) == 0) return true;
  }
  return strcmp(key, "instructions") == 0 || strcmp(key, "rep_iterations") == 0;
}

static void add_figures(Table *table, const ProfileMetric *metric) {
  const char *key = has_figure(table, metric->name) ? joined(table, metric->tool, ":", metric->name) : metric->name;
  VECTOR_PUSH(&table->figures, (Figure){{key, .type = COLUMN_COUNT}, {findings_total(metric)}});
  if (!findings_have_share(metric)) return;
  VECTOR_PUSH(&table->figures, (Figure){{joined(table, key, "_out_of", ""), .type = COLUMN_COUNT}, {metric->whole}});
  VECTOR_PUSH(&table->figures, (Figure){{joined(table, key, "_share", ""), COLUMN_REAL, .traits = COLUMN_RATE},
                                        share_of(metric, metric->total)});
}

// The detail's column has the plug-in's name for it. Text names the metric only where there are several.
static void describe_metrics(const Profile *profile, const bool *shown, Table *table) {
  Column *own = arena_copy(&table->arena, columns, sizeof columns);
  table->columns = own;
  for (size_t i = OTHER_PLACE; i < OBJECT; i++) own[i].key = joined(table, "other_", own[i].key, "");
  size_t count = 0, detail_count = 0;
  const char *detail = NULL;
  for (size_t i = 0; i < profile->metrics.count; i++) {
    const ProfileMetric *metric = &profile->metrics.items[i];
    if (!shown[i]) continue;
    add_figures(table, metric);
    count++;
    if (metric->detail && !detail_count++) detail = metric->detail;
  }
  if (detail_count == 1 && table_find_column(table, detail) < 0) own[DETAIL].key = detail;
  if (count == 1) own[METRIC].traits = own[TOOL].traits = COLUMN_DETAIL;
}

static void set_object(PathDescriber *places, Row *row, const ProfileObject *object) {
  const char *name = places_object_name(places, object);
  row_set_text(row, OBJECT_KIND, places_object_kind(object));
  row_set_text(row, OBJECT, object->node ? joined(places->lister.table, "heap from ", name, "") : name);
  if (object->node) row_set(row, OBJECT_PATH, (Cell){.list = path_lister_get(&places->lister, object->node).path});
}

static void set_side(PathDescriber *places, Row *row, size_t column, const Context *context, const char *role,
                     Row *chain) {
  const char *callers = places_set_instruction(places, row, column, context);
  row_set_text(chain, 0, role ? joined(places->lister.table, role, ": ", callers) : callers);
}

static void add_row(PathDescriber *places, const Finding *finding) {
  const Profile *profile = places->lister.profile;
  const ProfileMetric *metric = &profile->metrics.items[finding->metric];
  Table *table = places->lister.table;
  Row *row = view_add_row(table, finding->amount);
  row_set(row, SHARE, share_of(metric, finding->amount));
  if (metric->detail || finding->detail) row_set_number(row, DETAIL, finding->detail);
  row_set_text(row, METRIC, metric->name);
  row_set_text(row, TOOL, metric->tool);
  row_set_text(row, UNIT, metric->unit);
  if (finding->object != PROFILE_NONE) set_object(places, row, &profile->objects.items[finding->object]);
  List *chains = table_new_list(table, &columns[CHAINS], finding->other.node ? 2 : 1);
  row_set(row, CHAINS, (Cell){.list = chains});
  set_side(places, row, PLACE, &finding->context, metric->role, chains->rows[0]);
  if (finding->other.node) set_side(places, row, OTHER_PLACE, &finding->other, metric->other_role, chains->rows[1]);
}

static void add_rows(const Profile *profile, const Selection *selection, const Findings *findings, RowLimit limit,
                     Table *table) {
  size_t top = limit.sort || !limit.top || limit.top > findings->count ? findings->count : limit.top;
  PathDescriber places = places_new(profile, &selection->paths, table);
  for (size_t i = 0; i < top; i++) add_row(&places, &findings->items[i]);
  table->rows_left_out = findings->count - top;
  places_free(&places);
}

static void explain_emptiness(const Profile *profile, const bool *shown, const Filter *filter, Table *table) {
  table->whole = 0;
  for (size_t i = 0; i < profile->metrics.count; i++) table->whole |= shown[i] && profile->metrics.items[i].total;
  view_explain_emptiness("findings", filter, table);
}

static bool make(Report *report, Error *err) {
  const Profile *profile = report->profile;
  const ReportOptions *options = report->options;
  Table *table = report->table;
  bool *shown = findings_choose_metrics(&report->query, err);
  Findings findings = {0};
  bool done = shown && findings_sum(&report->query, shown, &findings, err);
  if (done) {
    describe_metrics(profile, shown, table);
    add_rows(profile, &report->query.selection, &findings, options->limit, table);
    if (!findings.count && !table->notes.count) explain_emptiness(profile, shown, &options->filter, table);
  }
  VECTOR_FREE(&findings);
  free(shown);
  return done;
}

const View finding_view = {.name = "finding", VIEW_COLUMNS(columns), .make = make, .has_paths = true};
