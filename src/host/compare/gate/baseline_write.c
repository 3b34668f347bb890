// Writes a baseline. It holds no time, pid or address, and is sorted by name, so that only a change of cost changes it.
#include <inttypes.h>
#include <string.h>

#include "base/map.h"
#include "compare/diff/identity.h"
#include "compare/gate/baseline.h"
#include "compare/gate/statement.h"

// A function's lines are kept if it has one part in this many of the run's instructions.
enum { LINES_SHARE = 1000 };

typedef struct {
  const CostColumn *column;
  const char *key;  // quoted if it needs to be
} Written;

typedef struct {
  RunCosts *costs;
  VECTOR(Written) all;
  const CostLines *lines;
  const char *folder;
  size_t *first_lines;  // for each function, and one more: an index in `lines`. NULL to write no lines.
  Text *text;
} Writer;

const char *baseline_detail_name(unsigned detail) {
  static const char *const names[DETAIL_COUNT] = {"line", "function", "module", "run"};
  return detail < DETAIL_COUNT ? names[detail] : NULL;
}

static void add_words(Text *text, const char *keyword, const char *const *words, size_t count) {
  text_add(text, keyword);
  for (size_t i = 0; i < count; i++) {
    text_add(text, " ");
    statement_add_word(text, words[i]);
  }
}

static void add_setting(Text *text, const char *key, const char *value) {
  text_add_format(text, " %s=", key);
  statement_add_word(text, value);
}

static void add_heading(const Writer *writer, Text *text) {
  const RunCosts *costs = writer->costs;
  text_add_format(text, BASELINE_HEADING " %d\n", costs->profile || costs->knows_inlined ? BASELINE_FORMAT : 1);
  add_words(text, "command", costs->command.items, costs->command.count);
  add_words(text, "\ncpu", &costs->cpu_level, 1);
  add_words(text, "\noptions", costs->options.items, costs->options.count);
  if (costs->cycle_model) text_add_format(text, "\ncycle-model %u", costs->cycle_model);
  if (costs->clock_readings) text_add_format(text, "\nclock-readings %" PRIu64, costs->clock_readings);
  if (costs->own_clock_readings) text_add_format(text, "\nown-clock-readings %" PRIu64, costs->own_clock_readings);
  text_add(text, "\nmetrics");
  VECTOR_EACH(written, &writer->all) text_add_format(text, " %s", written->key);
  text_add(text, "\n");
}

// Leaves out a zero, and an inclusive value that is the same as the own one.
static void add_values(const Writer *writer, const CostItem *item,
                       uint64_t (*cost)(const CostColumn *, const CostItem *)) {
  Text *text = writer->text;
  VECTOR_EACH(written, &writer->all) {
    const CostColumn *column = written->column;
    if (cost(column, item) > (column->is_inclusive ? cost(column->own, item) : 0))
      text_add_format(text, " %s=%" PRIu64, written->key, cost(column, item));
  }
}

static void end_with_values(const Writer *writer, const CostItem *item) {
  Text *text = writer->text;
  add_values(writer, item, cost_of);
  if (item->fit.model) add_setting(text, "growth", fit_name(&item->fit).text);
  text_add(text, "\n");
}

static void add_file(const Writer *writer, const char *keyword, const char *path) {
  const char *rest = path ? path_within(path, writer->folder) : NULL;
  if (rest) path = rest;
  add_words(writer->text, keyword, &(const char *){path ? path : ""}, 1);
}

static int compare_texts(const char *left, const char *right) { return strcmp(left ? left : "", right ? right : ""); }

static void add_lines(const Writer *writer, const CostItem *function) {
  const RunCosts *costs = writer->costs;
  if (!writer->first_lines || !function->has_lines || !function->file || function->is_system ||
      function->instructions <= costs_run(costs)->instructions / LINES_SHARE)
    return;
  const size_t *bounds = writer->first_lines + (function - costs->items[LEVEL_FUNCTION].items);
  const CostLine *first = writer->lines->items + bounds[0], *end = writer->lines->items + bounds[1];
  for (const CostLine *line = first; line < end; line++) {
    if (line == first || compare_texts(line->file, line[-1].file)) {
      if (compare_texts(line->file, function->file))
        add_file(writer, "      lines", line->file);
      else
        text_add(writer->text, "      lines");
    }
    text_add_format(writer->text, " %u=%" PRIu64 "/%u", line->line, line->instructions, line->code_size);
    if (line + 1 == end || compare_texts(line->file, line[1].file)) text_add(writer->text, "\n");
  }
}

static bool lists_copies(const CostItem *function) {
  return function->is_inlined && !cost_item_is_foreign_inline(function);
}

static void add_function(const Writer *writer, const CostItem *function) {
  add_words(writer->text, "    function", &function->full_name, 1);
  if (function->unnamed_size) text_add_format(writer->text, " size=%u", function->unnamed_size);
  if (strcmp(function->name, function->full_name) != 0) add_setting(writer->text, "name", function->name);
  if (writer->first_lines && function->line && !function->is_system)
    text_add_format(writer->text, " line=%u", function->line);
  end_with_values(writer, function);
  if (lists_copies(function)) {
    text_add(writer->text, "      inlined");
    add_values(writer, function, cost_with_copies);
    text_add(writer->text, "\n");
  }
  add_lines(writer, function);
}

typedef VECTOR(const CostItem *) Listed;

// Namesakes keep their order, since that may be all that tells them apart.
static int compare_items(const void *left_item, const void *right_item) {
  const CostItem *left = *(const CostItem *const *)left_item, *right = *(const CostItem *const *)right_item;
  int order = compare_texts(left->file, right->file);
  if (!order) order = strcmp(left->full_name, right->full_name);
  return order ? order : (left > right) - (left < right);
}

static void add_module(const Writer *writer, const CostItem *module, Listed *functions) {
  add_words(writer->text, "module", &module->name, 1);
  if (module->is_program) text_add(writer->text, " program=yes");
  if (module->is_system) text_add(writer->text, " system=yes");
  if (module->build_id && (module->is_system || !module->is_program))
    add_setting(writer->text, "build_id", module->build_id);
  end_with_values(writer, module);
  VECTOR_SORT(functions, compare_items);
  const char *file = NULL;
  VECTOR_EACH(function, functions) {
    if (compare_texts(file, (*function)->file)) {
      add_file(writer, "  file", file = (*function)->file);
      text_add(writer->text, "\n");
    }
    add_function(writer, *function);
  }
}

// Those that ran, and their namesakes, without which they could be paired with the wrong ones.
static void list_functions(const RunCosts *costs, Listed *by_module) {
  Map ran = {0};
  VECTOR_EACH(function, &costs->items[LEVEL_FUNCTION]) {
    if (cost_item_ran(function) || lists_copies(function))
      map_put(&ran, identity_key(function->module, function->full_name), 1);
  }
  VECTOR_EACH(function, &costs->items[LEVEL_FUNCTION]) {
    if (map_get(&ran, identity_key(function->module, function->full_name)))
      VECTOR_PUSH(&by_module[function->module], function);
  }
  map_free(&ran);
}

static void add_modules(const Writer *writer, BaselineDetail detail) {
  const CostItems *modules = &writer->costs->items[LEVEL_MODULE];
  Listed sorted = {0}, *functions = memory_zeroed(modules->count, sizeof *functions);
  if (detail <= DETAIL_FUNCTION) list_functions(writer->costs, functions);
  VECTOR_EACH(module, modules) VECTOR_PUSH(&sorted, module);
  VECTOR_SORT(&sorted, compare_items);
  VECTOR_EACH(module, &sorted) add_module(writer, *module, &functions[*module - modules->items]);
  for (size_t i = 0; i < modules->count; i++) VECTOR_FREE(&functions[i]);
  free(functions);
  VECTOR_FREE(&sorted);
}

// A suite's regions are its benchmarks again.
static void add_parts(const Writer *writer) {
  CostLevel level = writer->costs->items[LEVEL_BENCHMARK].count ? LEVEL_BENCHMARK : LEVEL_REGION;
  Listed parts = {0};
  VECTOR_EACH(part, &writer->costs->items[level]) VECTOR_PUSH(&parts, part);
  if (level == LEVEL_BENCHMARK) VECTOR_SORT(&parts, compare_items);
  VECTOR_EACH(part, &parts) {
    add_words(writer->text, cost_level_name(level), &(*part)->name, 1);
    end_with_values(writer, *part);
  }
  VECTOR_FREE(&parts);
}

static void index_lines(Writer *writer) {
  writer->lines = costs_lines(writer->costs, costs_find(writer->costs, own_instructions));
  size_t count = writer->costs->items[LEVEL_FUNCTION].count;
  size_t *firsts = writer->first_lines = memory_zeroed(count + 1, sizeof *firsts);
  VECTOR_EACH(line, writer->lines) firsts[line->function + 1]++;
  for (size_t i = 0; i < count; i++) firsts[i + 1] += firsts[i];
}

// Its own cost, and its inclusive one if the run has that. One that is an estimate is written only if it was named.
static void add_metric(Writer *writer, const Metric *metric, bool is_named) {
  bool has_inclusive = is_named || !writer->costs->profile || metric_is_exact_on_paths(metric);
  Arena *arena = &writer->costs->arena;
  VECTOR_EACH(written, &writer->all) if (metric_is_same(&written->column->metric, metric)) return;
  CostName name = cost_name_parse(metric_full_name(metric, arena), arena);
  for (size_t is_inclusive = 0; is_inclusive <= has_inclusive; is_inclusive++) {
    const CostColumn *column = costs_column_of(writer->costs, metric, is_inclusive, &(Error){0});
    Text key = {0};
    statement_add_word(&key, name.keys[is_inclusive]);
    if (column) VECTOR_PUSH(&writer->all, (Written){column, arena_string(arena, text_string(&key))});
    VECTOR_FREE(&key);
  }
}

static bool choose_metrics(Writer *writer, const char *list, Error *err) {
  RunCosts *costs = writer->costs;
  if (!list && costs->profile && !costs_column(costs, own_instructions, "this run", err)) return false;
  Metrics all = costs_metrics(costs);
  VECTOR_EACH(metric, &all)
  if (list ? metric->is_instructions : !metric->varies || !costs->profile) add_metric(writer, metric, false);
  VECTOR_FREE(&all);
  CostNames names = {0};
  bool done = cost_names_parse(list, &names, &costs->arena, err);
  VECTOR_EACH(name, &names) {
    const CostColumn *column = done ? costs_column(costs, *name, "this run", err) : NULL;
    if ((done = column)) add_metric(writer, &column->metric, true);
  }
  VECTOR_FREE(&names);
  return done && (!costs->query || query_is_sound(costs->query, err));
}

bool baseline_write(RunCosts *costs, const char *metrics, BaselineDetail detail, const char *folder, Text *text,
                    Error *err) {
  Writer writer = {costs, .folder = folder, .text = text};
  bool done = choose_metrics(&writer, metrics, err);
  if (done) {
    if (detail == DETAIL_LINE) index_lines(&writer);
    add_heading(&writer, text);
    text_add(text, "run");
    end_with_values(&writer, costs_run(costs));
    add_parts(&writer);
    if (detail <= DETAIL_MODULE) add_modules(&writer, detail);
    text_add(text, "end\n");
  }
  VECTOR_FREE(&writer.all);
  free(writer.first_lines);
  return done;
}
