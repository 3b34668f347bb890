// Asks a run's query for each cost as it is first needed.
#include <sys/param.h>

#include "base/map.h"
#include "compare/diff/costs.h"
#include "compare/diff/identity.h"
#include "profile/paths.h"
#include "query/benchmarks.h"
#include "query/code.h"
#include "query/inlined/inclusive.h"
#include "query/shortened.h"

CostColumn *costs_add_column(RunCosts *costs, const Metric *metric, CostColumn *own) {
  CostColumn *column = arena_allocate(&costs->arena, sizeof *column);
  *column = (CostColumn){*metric, own != NULL, .own = own ? own : column};
  VECTOR_PUSH(&costs->columns, column);
  return column;
}

static Grouping grouping_of(const RunCosts *costs, CostLevel level) {
  return (Grouping){costs->item_of[level], costs->items[level].count};
}

// Takes the array.
static void set_values(const RunCosts *costs, CostColumn *column, CostLevel level, uint64_t *values) {
  size_t count = costs->items[level].count;
  column->values[level] = (CostValues){values, count, count};
}

static uint64_t *count_groups(RunCosts *costs, const Metric *metric, CostLevel level) {
  return costs->query->selection.own_code && metric->sum != DOES_NOT_ADD_UP
             ? query_by_own_function(costs->query, metric, grouping_of(costs, level))
             : query_by_function(costs->query, metric, grouping_of(costs, level), false).own;
}

// The own costs of the modules, from those of their functions where that is their sum. The caller frees the result.
static uint64_t *count_modules(RunCosts *costs, const CostColumn *own) {
  Grouping modules = grouping_of(costs, LEVEL_MODULE);
  if (own->metric.sum != ADDS_UP) return count_groups(costs, &own->metric, LEVEL_MODULE);
  uint64_t *sums = memory_zeroed(modules.count, sizeof *sums);
  VECTOR_EACH(function, &costs->items[LEVEL_FUNCTION]) sums[function->module] += cost_of(own, function);
  return sums;
}

static void find_shortened(RunCosts *costs, CostColumn *column) {
  for (CostLevel level = LEVEL_MODULE; level < LEVEL_COUNT; level++)
    if (!level_is_of_scopes(level))
      column->is_shortened[level] =
          query_find_shortened(costs->query, &column->metric, grouping_of(costs, level), column->is_inclusive);
  bool *of_functions = column->is_inclusive && costs->knows_inlined ? column->is_shortened[LEVEL_FUNCTION] : NULL;
  VECTOR_EACH(correction, &costs->query->selection.corrections.all) {
    const PathEdge *edge = &costs->query->selection.paths.edges.items[correction->edge];
    if (!of_functions || !correction->inclusive) continue;
    INLINED_CALLS_OUTWARDS(call, costs->profile, inlined_call_at(costs->profile, edge->caller, edge->site))
    of_functions[costs_item_of_call(costs, call)] = true;
  }
}

// Adds what the functions cost where they were inlined.
static void count_copies(RunCosts *costs, CostColumn *column) {
  if (!costs->knows_inlined || !costs->profile->inlines.count) return;
  const CostItems *items = &costs->items[LEVEL_FUNCTION];
  bool *is_apart = memory_zeroed(items->count, sizeof *is_apart);
  VECTOR_EACH(item, items) is_apart[item->index] = item->is_apart;
  SourceCosts sums = inlined_source_costs(costs->query, &column->metric, grouping_of(costs, LEVEL_FUNCTION), is_apart,
                                          column->is_inclusive ? column->values[LEVEL_FUNCTION].items : NULL);
  uint64_t **with_copies = column->is_inclusive ? &sums.inclusive : &sums.with_inner;
  for (size_t i = 0; costs->has_apart && i < items->count; i++)
    if (!column->is_inclusive || is_apart[i])
      column->values[LEVEL_FUNCTION].items[i] = column->is_inclusive ? sums.inclusive[i] : sums.own[i];
  free(column->with_copies.items);
  free(column->is_estimate);
  column->with_copies = (CostValues){*with_copies, items->count, items->count};
  column->is_estimate = sums.is_estimate;
  *with_copies = NULL;
  sums.is_estimate = NULL;
  source_costs_free(&sums);
  free(is_apart);
}

void costs_recount_functions(RunCosts *costs) { VECTOR_EACH(column, &costs->columns) count_copies(costs, *column); }

// Most runs have one region, which then has all that the functions have. The caller frees the result.
static uint64_t *count_regions(RunCosts *costs, const CostColumn *own) {
  Grouping regions = grouping_of(costs, LEVEL_REGION);
  if (regions.count != 1 || own->metric.sum != ADDS_UP || own->metric.is_instructions ||
      costs->query->selection.own_code)
    return query_by_scope(costs->query, &own->metric, regions);
  uint64_t *sum = memory_zeroed(1, sizeof *sum);
  for (size_t i = 0; i <= costs->items[LEVEL_FUNCTION].count; i++) *sum += own->values[LEVEL_FUNCTION].items[i];
  return sum;
}

// The caller frees the result.
static uint64_t *count_benchmarks(RunCosts *costs, const CostColumn *own) {
  const CostItems *benchmarks = &costs->items[LEVEL_BENCHMARK];
  uint64_t *values = memory_zeroed(benchmarks->count, sizeof *values);
  for (size_t i = 0; i < costs->profile->scopes.count; i++) {
    uint32_t item = costs->item_of[LEVEL_BENCHMARK][i];
    if (item == PROFILE_NONE) continue;
    uint64_t total = own->values[LEVEL_REGION].items[costs->item_of[LEVEL_REGION][i]];
    values[item] = cost_of_lap(&own->metric, total, benchmarks->items[item].laps);
  }
  return values;
}

static void divide(const RunCosts *costs, CostColumn *column) {
  const CostLevel levels[] = {LEVEL_RUN, LEVEL_FUNCTION};
  for (size_t i = 0; costs->laps && i < COUNT_OF(levels); i++)
    VECTOR_EACH(value, &column->values[levels[i]]) *value = cost_of_lap(&column->metric, *value, costs->laps);
}

void costs_divide(RunCosts *costs, uint64_t laps) {
  costs->laps = laps;
  VECTOR_EACH(column, &costs->columns) divide(costs, *column);
}

static void count_own(RunCosts *costs, CostColumn *column) {
  Query *query = costs->query;
  const Metric *metric = &column->metric;
  set_values(costs, column, LEVEL_FUNCTION, count_groups(costs, metric, LEVEL_FUNCTION));
  set_values(costs, column, LEVEL_MODULE, count_modules(costs, column));
  set_values(costs, column, LEVEL_REGION, count_regions(costs, column));
  set_values(costs, column, LEVEL_BENCHMARK, count_benchmarks(costs, column));
  uint64_t total = metric->sum == ADDS_UP ? 0 : query_chosen_total(query, metric);
  VECTOR_EACH(value, &column->values[LEVEL_REGION]) total += metric->sum == ADDS_UP ? *value : 0;
  VECTOR_PUSH(&column->values[LEVEL_RUN], total);
  find_shortened(costs, column);
  count_copies(costs, column);
  VECTOR_EACH(item, &costs->items[LEVEL_FUNCTION]) if (item->is_left_out) cost_column_leave_out(column, item);
  divide(costs, column);
}

static void count_inclusive(RunCosts *costs, CostColumn *column) {
  uint64_t *modules = count_modules(costs, column->own);
  const uint64_t *own[LEVEL_COUNT] = {
      [LEVEL_MODULE] = modules, [LEVEL_FUNCTION] = column->own->values[LEVEL_FUNCTION].items};
  for (CostLevel level = 0; level < LEVEL_COUNT; level++)
    if (own[level])
      set_values(costs, column, level,
                 query_inclusive_by_function(costs->query, &column->metric, grouping_of(costs, level), own[level]));
  free(modules);
  find_shortened(costs, column);
  count_copies(costs, column);
  query_forget_below(costs->query);
}

void cost_column_leave_out(CostColumn *column, const CostItem *function) {
  uint64_t value = cost_of(column, function);
  if (!value || column->is_inclusive || column->metric.sum == DOES_NOT_ADD_UP) return;
  const size_t indexes[] = {[LEVEL_RUN] = 0, [LEVEL_MODULE] = function->module};
  for (CostLevel level = LEVEL_RUN; level <= LEVEL_MODULE; level++) {
    CostValues *values = &column->values[level];
    if (indexes[level] < values->count) values->items[indexes[level]] -= MIN(values->items[indexes[level]], value);
  }
}

// Why the run does not have the cost, or how to get it; NULL if it can be counted.
static const char *find_lack(const RunCosts *costs, const Metric *metric, bool is_inclusive) {
  const Profile *profile = costs->profile;
  if (!profile) return "write the baseline again from a run that has it, and name it with --metric";
  const char *gap = metric_find_gap(metric, profile, costs->scopes);
  if (gap) return gap;
  if (!metric->is_recorded(profile, metric, &(Error){0})) return metric->remedy;
  return (is_inclusive || costs->query->selection.own_code) && !profile_has_paths(profile) ? calls_metric->remedy
                                                                                           : NULL;
}

CostColumn *costs_column_of(RunCosts *costs, const Metric *metric, bool is_inclusive, Error *why) {
  VECTOR_EACH(each, &costs->columns)
  if (metric_is_same(&(*each)->metric, metric) && (*each)->is_inclusive == is_inclusive) return *each;
  const char *lack = find_lack(costs, metric, is_inclusive);
  if (lack) {
    error_set(why, "%s", lack);
    return NULL;
  }
  CostColumn *own = is_inclusive ? costs_column_of(costs, metric, false, why) : NULL;
  if (is_inclusive && !own) return NULL;
  CostColumn *column = costs_add_column(costs, metric, own);
  (is_inclusive ? count_inclusive : count_own)(costs, column);
  return column;
}

Metrics costs_metrics(const RunCosts *costs) {
  if (costs->profile) return metrics_recorded(costs->profile);
  Metrics metrics = {0};
  VECTOR_EACH(column, &costs->columns) if (!(*column)->is_inclusive) VECTOR_PUSH(&metrics, (*column)->metric);
  return metrics;
}

CostColumn *costs_column(RunCosts *costs, CostName name, const char *which, Error *err) {
  const Metric *known = metric_known(name.metric), *metric = known;
  Metrics metrics = costs_metrics(costs);
  Error why;
  CostColumn *column = NULL;
  if ((known && known->holds_name) || metrics_choose(&metrics, name.metric, &metric, err)) {
    if (!metric)
      cost_name_refuse(name, &metrics, err);
    else if (!(column = costs_column_of(costs, metric, name.is_inclusive, &why)))
      error_set(err, "%s did not measure %s; %s", which, cost_key(name), why.text);
    else if (costs->query && !query_is_sound(costs->query, err))
      column = NULL;
  }
  VECTOR_FREE(&metrics);
  return column;
}

typedef struct {
  const RunCosts *costs;
  CostLines *lines;
  size_t metric;
  Map known;  // function, file and line to the index in `lines`, plus one
} LineCounter;

static uint32_t function_of_line(const RunCosts *costs, const LineCost *cost) {
  if (costs->has_apart) {
    INLINED_CALLS_OUTWARDS(call, costs->profile, inlined_call_at(costs->profile, cost->function, cost->address)) {
      if (costs->items[LEVEL_FUNCTION].items[costs_item_of_call(costs, call)].is_apart)
        return costs_item_of_call(costs, call);
    }
  }
  return costs->item_of[LEVEL_FUNCTION][cost->function];
}

static uint64_t line_key(uint32_t function, const ProfileLine *line) {
  const uint32_t place[] = {function, line ? line->file : PROFILE_NONE, line ? line->line : 0};
  return hash_bytes(place, sizeof place);
}

static void charge_line(void *context, const LineCost *cost) {
  LineCounter *counter = context;
  uint32_t function = function_of_line(counter->costs, cost);
  const ProfileLine *line = cost->line;
  uint64_t key = line_key(function, line), number = map_get(&counter->known, key);
  if (!number) {
    ProfileFile file = line ? counter->costs->profile->files.items[line->file] : (ProfileFile){0};
    VECTOR_PUSH(counter->lines, (CostLine){function, line ? line->line : 0, file.path, .hash = file.hash});
    map_put(&counter->known, key, number = counter->lines->count);
  }
  CostLine *sum = &counter->lines->items[number - 1];
  sum->code_size += cost->size;
  sum->instructions += cost->values[0];
  sum->value += cost->values[counter->metric];
}

static void add_callees(const LineCounter *counter) {
  const RunCosts *costs = counter->costs;
  const uint32_t *item_of = costs->item_of[LEVEL_FUNCTION];
  Paths paths = {0};
  bool has_edges = paths_open_edges(costs->profile, &paths);
  for (size_t i = 0; has_edges && i < paths.edges.count; i++) {
    const PathEdge *edge = &paths.edges.items[i];
    if (edge->caller == PROFILE_NONE || edge->callee == PROFILE_NONE) continue;
    const ProfileLine *line =
        profile_line_at(costs->profile, &costs->profile->functions.items[edge->caller], edge->site);
    uint64_t number = line ? map_get(&counter->known, line_key(item_of[edge->caller], line)) : 0;
    if (!number) continue;
    const char *name = costs->items[LEVEL_FUNCTION].items[item_of[edge->callee]].name;
    counter->lines->items[number - 1].callees += identity_key(0, name);
  }
  paths_free(&paths);
}

static int compare_lines(const void *left_item, const void *right_item) {
  const CostLine *left = left_item, *right = right_item;
  if (left->function != right->function) return left->function < right->function ? -1 : 1;
  int order = left->file == right->file ? 0 : strcmp(left->file ? left->file : "", right->file ? right->file : "");
  return order ? order : (left->line > right->line) - (left->line < right->line);
}

void cost_lines_sort(CostLines *lines) { VECTOR_SORT(lines, compare_lines); }

const CostLines *costs_lines(RunCosts *costs, CostColumn *column) {
  static const CostLines none;
  if (!column || column->metric.sum == DOES_NOT_ADD_UP) return &none;
  if (!costs->profile || column->lines.count) return &column->lines;
  const Metric metrics[] = {*instructions_metric, column->metric};
  LineCounter counter = {costs, &column->lines, .metric = !column->metric.is_instructions};
  CodeCosts code = code_costs_new(costs->query, metrics, counter.metric + 1);
  code_visit_lines(&code, costs->query->selection.functions, charge_line, &counter);
  code_costs_free(&code);
  add_callees(&counter);
  map_free(&counter.known);
  VECTOR_EACH(line, &column->lines) {
    line->instructions = cost_of_lap(instructions_metric, line->instructions, costs->laps);
    line->value = cost_of_lap(&column->metric, line->value, costs->laps);
  }
  cost_lines_sort(&column->lines);
  return &column->lines;
}
