// The view by data object: what --data charged to each variable, stack and allocation path, perhaps by who touched it.
#include <string.h>

#include "profile/contexts.h"
#include "views/heap/places.h"
#include "views/views.h"

enum {
  BYTES,
  BYTES_READ,
  BYTES_WRITTEN,
  L1D,
  L2,
  LL,
  TLB,
  KIND,
  NAME,
  MODULE,
  SIZE,
  ADDRESS,
  THREAD,
  PATH,
  FRAMES,
  ALLOCATION_PATH,
  ALLOCATION_FRAMES,
  CALLERS
};
static const Column columns[] = {
    [BYTES] = {.key = "bytes", .type = COLUMN_COUNT, .traits = COLUMN_SHARE},
    [BYTES_READ] = {.key = "bytes_read", .type = COLUMN_COUNT},
    [BYTES_WRITTEN] = {.key = "bytes_written", .type = COLUMN_COUNT},
    [L1D] = {.key = "l1d_misses", .type = COLUMN_COUNT},
    [L2] = {.key = "l2_misses", .type = COLUMN_COUNT},
    [LL] = {.key = "ll_misses", .type = COLUMN_COUNT},
    [TLB] = {.key = "tlb_misses", .type = COLUMN_COUNT},
    [KIND] = {.key = "kind", .type = COLUMN_TEXT},
    [NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [SIZE] = {.key = "size", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [ADDRESS] = {.key = "address", .type = COLUMN_ADDRESS, .traits = COLUMN_DETAIL},
    [THREAD] = {.key = "thread", .type = COLUMN_NUMBER, .traits = COLUMN_DETAIL},
    [PATH] = PATH_COLUMNS(COLUMN_DETAIL),
    [ALLOCATION_PATH] = {"allocation_path", COLUMN_LIST, COLUMN_DETAIL, path_item_columns,
                         .item_column_count = COUNT_OF(path_item_columns)},
    [ALLOCATION_FRAMES] = {"allocation_frames", COLUMN_LIST, COLUMN_DETAIL, frame_item_columns,
                           COUNT_OF(frame_item_columns)},
    [CALLERS] = CALLERS_COLUMN,
};

typedef struct {
  uint32_t object;
  uint32_t node;           // that touched it; 0 for all
  uint64_t amounts[KIND];  // by column
} Traffic;

typedef VECTOR(Traffic) Traffics;

// 0 for a metric that is not --data's. Those of misses have data_ before their column's key.
static size_t column_of(const ProfileMetric *metric) {
  const char *key =
      strncmp(metric->name, "data_", strlen("data_")) == 0 ? metric->name + strlen("data_") : metric->name;
  for (size_t column = BYTES_READ; column < KIND; column++)
    if (metric_is_of_objects(metric) && strcmp(key, columns[column].key) == 0) return column;
  return 0;
}

static bool has_data(const Profile *profile) {
  VECTOR_EACH(metric, &profile->metrics) {
    if (column_of(metric)) return true;
  }
  return false;
}

typedef VECTOR(const char *) Patterns;

// Moves each pattern that is an object's name or kind into its flags, and returns the rest, which are for functions.
static Patterns take_object_patterns(const Profile *profile, const char *const *patterns, size_t count, bool *named) {
  Patterns rest = {0};
  for (size_t i = 0; i < count; i++) {
    bool names_any = false;
    VECTOR_EACH(object, &profile->objects) {
      if (strcmp(patterns[i], places_object_kind(object)) != 0 &&
          (!object->name || strcmp(patterns[i], object->name) != 0))
        continue;
      names_any = named[object - profile->objects.items] = true;
    }
    if (!names_any) VECTOR_PUSH(&rest, patterns[i]);
  }
  return rest;
}

// Makes the selection again without those patterns, and sets a flag for each object that they leave.
static bool choose_objects(const Profile *profile, Filter filter, Selection *selection, bool *chosen, Table *table,
                           Error *err) {
  bool *ignored = memory_zeroed(profile->objects.count, sizeof *ignored);
  Patterns focus = take_object_patterns(profile, filter.focus, filter.focus_count, chosen);
  Patterns ignore = take_object_patterns(profile, filter.ignore, filter.ignore_count, ignored);
  for (size_t i = 0; i < profile->objects.count; i++)
    chosen[i] = (chosen[i] || focus.count == filter.focus_count) && !ignored[i];
  filter.focus = focus.items;
  filter.focus_count = focus.count;
  filter.ignore = ignore.items;
  filter.ignore_count = ignore.count;
  table->notes.count = 0;
  selection_free(selection);
  bool done = selection_make(profile, &filter, false, selection, table, err);
  VECTOR_FREE(&focus);
  VECTOR_FREE(&ignore);
  free(ignored);
  return done;
}

static Traffics sum_traffic(const Profile *profile, const Selection *selection, const Contexts *contexts,
                            const bool *objects, bool per_path) {
  uint8_t *metric_columns = memory_zeroed(profile->metrics.count, 1);
  for (size_t i = 0; i < profile->metrics.count; i++)
    metric_columns[i] = (uint8_t)column_of(&profile->metrics.items[i]);
  Traffics sums = {0};
  Map numbers = {0};
  VECTOR_RESERVE(&sums, 1);
  VECTOR_EACH(charge, &contexts->charges) {
    const Context *context = &contexts->all.items[charge->context];
    if (!metric_columns[charge->metric] || charge->object == PROFILE_NONE || !objects[charge->object] ||
        !selection->scopes[context->scope] || !selection->nodes[context->node] ||
        !selection_shows_frame(profile, selection, paths_edge(&selection->paths, context->node)->callee))
      continue;
    uint32_t node = per_path ? context->node : 0;
    uint64_t key = (uint64_t)charge->object << 32 | node, number = map_get(&numbers, key);
    if (!number) {
      VECTOR_PUSH(&sums, (Traffic){charge->object, .node = node});
      map_put(&numbers, key, number = sums.count);
    }
    if (metric_columns[charge->metric] <= BYTES_WRITTEN) sums.items[number - 1].amounts[BYTES] += charge->amount;
    sums.items[number - 1].amounts[metric_columns[charge->metric]] += charge->amount;
  }
  map_free(&numbers);
  free(metric_columns);
  return sums;
}

typedef struct {
  const ProfileObject *objects;
  int column;
} Order;

// Ties go by what the objects are, since their numbers follow the timing of the run.
static int by_falling_bytes(const void *left_item, const void *right_item, void *argument) {
  const Order *order = argument;
  const Traffic *left = left_item, *right = right_item;
  const ProfileObject *a = &order->objects[left->object], *b = &order->objects[right->object];
  const uint64_t keys[][2] = {{right->amounts[order->column], left->amounts[order->column]},
                              {a->kind, b->kind},
                              {a->node, b->node},
                              {a->thread, b->thread},
                              {a->address, b->address},
                              {a->size, b->size},
                              {left->node, right->node},
                              {left->object, right->object}};
  for (size_t i = 0; i < COUNT_OF(keys); i++)
    if (keys[i][0] != keys[i][1]) return keys[i][0] < keys[i][1] ? -1 : 1;
  return 0;
}

static void add_row(PathDescriber *places, const Traffic *traffic) {
  const Profile *profile = places->lister.profile;
  const ProfileObject *object = &profile->objects.items[traffic->object];
  Table *table = places->lister.table;
  Row *row = table_add_row(table);
  for (size_t column = BYTES; column < KIND; column++) row_set_number(row, column, traffic->amounts[column]);
  row_set_text(row, KIND, places_object_kind(object));
  row_set_text(row, NAME, places_object_name(places, object));
  row_set_text(row, MODULE, object->module);
  if (object->kind == OBJECT_STATIC) {
    row_set_number(row, SIZE, object->size);
    row_set_number(row, ADDRESS, object->address);
  }
  if (object->thread != PROFILE_NONE) row_set_number(row, THREAD, object->thread + 1);
  uint32_t node = traffic->node ? traffic->node : object->node;
  if (node)
    places_set_path(places, row, PATH, node);
  else
    frame_lists_set(row, PATH, frame_lists_new(table, profile, NULL, 0));
  if (traffic->node && object->node)
    frame_lists_set(row, ALLOCATION_PATH, path_lister_get(&places->lister, object->node));
}

static void add_totals(const Profile *profile, Table *table) {
  table->whole = 0;
  VECTOR_EACH(metric, &profile->metrics) {
    if (!column_of(metric) || column_of(metric) > BYTES_WRITTEN) continue;
    table->whole += metric->total;
    VECTOR_PUSH(&table->figures, (Figure){columns[column_of(metric)], {.number = metric->total}});
  }
}

// Only the rows that will be shown are made.
static void add_rows(const Profile *profile, const Selection *selection, const Contexts *contexts, const bool *objects,
                     const ReportOptions *options, Table *table) {
  Traffics sums = sum_traffic(profile, selection, contexts, objects, options->per_path);
  int column = options->limit.sort ? table_find_column(table, options->limit.sort) : profile->plan.cycles ? L1D : BYTES;
  size_t top = options->limit.top && options->limit.top < sums.count ? options->limit.top : sums.count;
  if (column < BYTES || column >= KIND) {
    column = BYTES;
    top = sums.count;
  }
  qsort_r(sums.items, sums.count, sizeof *sums.items, by_falling_bytes, &(Order){profile->objects.items, column});
  PathDescriber places = places_new(profile, &selection->paths, table);
  for (size_t i = 0; i < top; i++) add_row(&places, &sums.items[i]);
  table->rows_left_out = sums.count - top;
  places_free(&places);
  VECTOR_FREE(&sums);
}

static void drop_misses(Table *table) {
  uint8_t order[COUNT_OF(columns)];
  size_t count = 0;
  for (size_t i = 0; i < COUNT_OF(columns); i++)
    if (i < L1D || i >= KIND) order[count++] = (uint8_t)i;
  table_rearrange(table, order, count, NULL);
}

static bool make(Report *report, Error *err) {
  const Profile *profile = report->profile;
  const ReportOptions *options = report->options;
  Selection *selection = &report->query.selection;
  Table *table = report->table;
  if (report->query.is_named) return error_set(err, "--by object has columns of its own, and takes no --metric");
  if (!has_data(profile)) return error_set(err, "this profile has no data objects; use `census record --data`");
  Contexts contexts = {0};
  bool *objects = memory_zeroed(profile->objects.count, sizeof *objects);
  bool done = choose_objects(profile, options->filter, selection, objects, table, err) &&
              selection_open_paths(profile, selection, err) &&
              contexts_open(profile, &selection->paths, &contexts, err);
  if (done) {
    selection_filter_paths(selection);
    selection_shorten_paths(profile, selection);
    add_totals(profile, table);
    add_rows(profile, selection, &contexts, objects, options, table);
    if (!table->rows.count && !table->notes.count) view_explain_emptiness("accesses", &options->filter, table);
  }
  if (done && !profile->plan.cycles) drop_misses(table);
  contexts_free(&contexts);
  free(objects);
  return done;
}

const View object_view = {.name = "object", VIEW_COLUMNS(columns), .make = make, .has_paths = true};
