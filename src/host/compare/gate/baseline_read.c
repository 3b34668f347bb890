// Reads a baseline, which people may have edited, merged or cut short.
#include <string.h>
#include <sys/param.h>

#include "base/cpu_level.h"
#include "base/map.h"
#include "base/suggest.h"
#include "compare/gate/amount.h"
#include "compare/gate/baseline.h"
#include "compare/gate/statement.h"
#include "query/stable_names.h"

typedef struct {
  RunCosts *costs;
  const char *file;  // of the functions that follow; or NULL
  Map columns;       // by the hash of a key
  CostLines lines;
  bool has_heading, has_ended;
  bool is_of_copies;  // the statement at hand
} Reader;

enum { MAX_COLUMNS = 1024 };

static uint64_t *value_at(const Reader *reader, CostColumn *column, const CostItem *item) {
  CostValues *values = reader->is_of_copies ? &column->with_copies : &column->values[item->level];
  while (values->count <= item->index) VECTOR_PUSH(values, 0);
  return &values->items[item->index];
}

static bool read_number(const char *text, uint64_t limit, uint64_t *number, Error *err) {
  Amount amount;
  bool is_number = amount_parse(text, &amount, err) && !amount.sign && !amount.is_percent && amount.value <= limit;
  *number = amount.value;
  return is_number || error_set(err, "'%s' is not a whole number up to %ju", text, (uintmax_t)limit);
}

static bool read_small(const char *text, uint32_t *number, Error *err) {
  uint64_t large;
  if (!read_number(text, UINT32_MAX, &large, err)) return false;
  *number = (uint32_t)large;
  return true;
}

static bool read_flag(const char *text, bool *flag, Error *err) {
  *flag = strcasecmp(text, "yes") == 0;
  return *flag || strcasecmp(text, "no") == 0 || error_set(err, "'%s' is neither yes nor no", text);
}

static bool read_setting(const Reader *reader, const Setting *setting, CostItem *item, Error *err) {
  const char *key = setting->key, *value = setting->value;
  if (strcmp(key, "program") == 0) return read_flag(value, &item->is_program, err);
  if (strcmp(key, "system") == 0) return read_flag(value, &item->is_system, err);
  if (strcmp(key, "line") == 0) return read_small(value, &item->line, err);
  if (strcmp(key, "size") == 0) return read_small(value, &item->unnamed_size, err);
  if (strcmp(key, "growth") == 0) return fit_parse(value, &item->fit) || error_set(err, "'%s' is no model", value);
  if (strcmp(key, "name") == 0 || strcmp(key, "build_id") == 0) {
    *(key[0] == 'n' ? &item->name : &item->build_id) = value;
    return true;
  }
  CostColumn *column = map_get_pointer(&reader->columns, hash_string(key));
  if (!column) {
    CostName name = cost_name_parse(key, &reader->costs->arena);
    column = map_get_pointer(&reader->columns, hash_string(cost_key(name)));
    if (!column && !metric_known(name.metric)) return cost_name_refuse(name, &(Metrics){0}, err);
  }
  if (!column) return error_set(err, "%s is not in the line that begins with `metrics`", key);
  if (!read_number(value, PROFILE_MAX_COUNT, value_at(reader, column, item), err)) return false;
  item->has_run |= !column->is_inclusive && cost_of(column, item);
  if (column->metric.is_instructions && !column->is_inclusive) item->instructions = cost_of(column, item);
  return true;
}

static bool read_settings(Reader *reader, const Statement *statement, CostItem *item, Error *err) {
  VECTOR_EACH(setting, &statement->settings) if (!read_setting(reader, setting, item, err)) return false;
  VECTOR_EACH(column, &reader->costs->columns) {
    uint64_t own = (reader->is_of_copies ? cost_with_copies : cost_of)((*column)->own, item);
    if ((own || reader->is_of_copies) && *value_at(reader, *column, item) < own) *value_at(reader, *column, item) = own;
  }
  return true;
}

static bool add_item(Reader *reader, const Statement *statement, CostLevel level, CostItem described, Error *err) {
  return read_settings(reader, statement, costs_add_item(reader->costs, level, described), err);
}

static bool read_inlined(Reader *reader, const Statement *statement, Error *err) {
  const CostItems *functions = &reader->costs->items[LEVEL_FUNCTION];
  if (!functions->count) return error_set(err, "inlined comes before any function");
  CostItem *function = &functions->items[functions->count - 1];
  function->is_only_inlined = !function->has_run && !function->is_system;
  reader->is_of_copies = function->is_inlined = true;
  bool done = read_settings(reader, statement, function, err);
  reader->is_of_copies = false;
  return done;
}

static bool read_command(Reader *reader, const Statement *statement, Error *err) {
  (void)err;
  for (size_t i = 1; i < statement->words.count; i++) VECTOR_PUSH(&reader->costs->command, statement->words.items[i]);
  return true;
}

static bool read_options(Reader *reader, const Statement *statement, Error *err) {
  (void)err;
  for (size_t i = 1; i < statement->words.count; i++) VECTOR_PUSH(&reader->costs->options, statement->words.items[i]);
  return true;
}

static bool read_cpu(Reader *reader, const Statement *statement, Error *err) {
  reader->costs->cpu_level = cpu_level_name(cpu_level_parse(statement->words.items[1]));
  return reader->costs->cpu_level || error_set(err, "'%s' is no CPU level", statement->words.items[1]);
}

static bool read_cycle_model(Reader *reader, const Statement *statement, Error *err) {
  return read_small(statement->words.items[1], &reader->costs->cycle_model, err);
}

static bool read_clock_readings(Reader *reader, const Statement *statement, Error *err) {
  return read_number(statement->words.items[1], PROFILE_MAX_COUNT, &reader->costs->clock_readings, err);
}

static bool read_own_clock_readings(Reader *reader, const Statement *statement, Error *err) {
  return read_number(statement->words.items[1], PROFILE_MAX_COUNT, &reader->costs->own_clock_readings, err);
}

// A tool's metric is TOOL:NAME. An inclusive cost brings the own one with it.
static CostColumn *add_column(Reader *reader, CostName name, Error *err) {
  Arena *arena = &reader->costs->arena;
  uint64_t key = hash_string(statement_keyword(cost_key(name), arena));
  CostColumn *column = map_get_pointer(&reader->columns, key);
  if (column) return column;
  CostColumn *own = name.is_inclusive ? add_column(reader, cost_name_own(name), err) : NULL;
  char *rest = arena_string(arena, name.metric), *tool = strsep(&rest, ":");
  const Metric *known = metric_known(name.metric);
  if (!known && !rest) {
    cost_name_refuse(name, &(Metrics){0}, err);
    return NULL;
  }
  Metric metric = own ? own->metric : known ? *known : (Metric){rest, .tool = tool};
  if (rest && !own)
    metric = metric_described(arena_copy(arena, &(ProfileMetric){.tool = tool, .name = rest}, sizeof(ProfileMetric)),
                              &(Profile){0});
  column = costs_add_column(reader->costs, &metric, own);
  map_put(&reader->columns, key, (uintptr_t)column);
  return column;
}

static bool read_metrics(Reader *reader, const Statement *statement, Error *err) {
  if (reader->costs->columns.count + statement->words.count > MAX_COLUMNS)
    return error_set(err, "there are more than %d metrics", MAX_COLUMNS);
  for (size_t i = 1; i < statement->words.count; i++)
    if (!add_column(reader, cost_name_parse(statement->words.items[i], &reader->costs->arena), err)) return false;
  return true;
}

static bool read_run(Reader *reader, const Statement *statement, Error *err) {
  if (reader->costs->items[LEVEL_RUN].count) return error_set(err, "the run is given a second time");
  return add_item(reader, statement, LEVEL_RUN, (CostItem){.name = COST_RUN_NAME, .full_name = COST_RUN_NAME}, err);
}

static bool read_region(Reader *reader, const Statement *statement, Error *err) {
  const char *name = statement->words.items[1];
  return add_item(reader, statement, LEVEL_REGION, (CostItem){.name = name, .full_name = name}, err);
}

static bool read_benchmark(Reader *reader, const Statement *statement, Error *err) {
  const char *name = statement->words.items[1];
  return add_item(reader, statement, LEVEL_BENCHMARK, (CostItem){.name = name, .full_name = name, .has_run = true},
                  err);
}

static bool read_module(Reader *reader, const Statement *statement, Error *err) {
  const char *name = statement->words.items[1];
  reader->file = NULL;
  CostItem module = {.name = name, .full_name = stable_module_name(name, &reader->costs->arena)};
  return add_item(reader, statement, LEVEL_MODULE, module, err);
}

static bool read_file(Reader *reader, const Statement *statement, Error *err) {
  (void)err;
  reader->file = *statement->words.items[1] ? statement->words.items[1] : NULL;
  return true;
}

static bool read_function(Reader *reader, const Statement *statement, Error *err) {
  const CostItems *modules = &reader->costs->items[LEVEL_MODULE];
  if (!modules->count) return error_set(err, "a function comes before any module");
  const CostItem *module = &modules->items[modules->count - 1];
  CostItem function = {.name = statement->words.items[1],
                       .full_name = statement->words.items[1],
                       .file = reader->file,
                       .module = (uint32_t)modules->count - 1,
                       .is_program = module->is_program,
                       .is_system = module->is_system};
  return add_item(reader, statement, LEVEL_FUNCTION, function, err);
}

// Each setting is LINE=INSTRUCTIONS/SIZE.
static bool read_lines(Reader *reader, const Statement *statement, Error *err) {
  RunCosts *costs = reader->costs;
  const CostItems *functions = &costs->items[LEVEL_FUNCTION];
  if (!functions->count) return error_set(err, "lines come before any function");
  CostLine line = {.function = (uint32_t)functions->count - 1, .file = reader->file};
  if (statement->words.count > 1) line.file = *statement->words.items[1] ? statement->words.items[1] : NULL;
  functions->items[line.function].has_lines = true;
  VECTOR_EACH(setting, &statement->settings) {
    char *size = arena_string(&costs->arena, setting->value), *instructions = strsep(&size, "/");
    if (!read_small(setting->key, &line.line, err) || !read_small(size ? size : "0", &line.code_size, err) ||
        !read_number(instructions, PROFILE_MAX_COUNT, &line.instructions, err))
      return false;
    line.value = line.instructions;
    if (line.instructions) VECTOR_PUSH(&reader->lines, line);
  }
  return true;
}

static bool read_end(Reader *reader, const Statement *statement, Error *err) {
  (void)statement;
  reader->has_ended = true;
  if (!reader->costs->cpu_level) return error_set(err, "no line began with `cpu`");
  return reader->costs->items[LEVEL_RUN].count || error_set(err, "no line began with `run`");
}

static const struct {
  const char *keyword;
  size_t least_words, most_words;  // after it
  bool has_settings;
  bool (*read)(Reader *reader, const Statement *statement, Error *err);
} forms[] = {
    {"function", 1, 1, true, read_function},
    {"lines", 0, 1, true, read_lines},
    {"inlined", 0, 0, true, read_inlined},
    {"file", 1, 1, false, read_file},
    {"module", 1, 1, true, read_module},
    {"region", 1, 1, true, read_region},
    {"benchmark", 1, 1, true, read_benchmark},
    {"run", 0, 0, true, read_run},
    {"command", 0, SIZE_MAX, false, read_command},
    {"options", 0, SIZE_MAX, false, read_options},
    {"metrics", 1, SIZE_MAX, false, read_metrics},
    {"cpu", 1, 1, false, read_cpu},
    {"cycle-model", 1, 1, false, read_cycle_model},
    {"clock-readings", 1, 1, false, read_clock_readings},
    {"own-clock-readings", 1, 1, false, read_own_clock_readings},
    {"end", 0, 0, false, read_end},
};

static bool read_heading(Reader *reader, const Statement *statement, Error *err) {
  uint64_t format;
  if (statement->words.count != 2 || strcasecmp(statement->words.items[0], BASELINE_HEADING) != 0 ||
      !read_number(statement->words.items[1], UINT32_MAX, &format, err))
    return error_set(err, "a baseline begins with `" BASELINE_HEADING " %d`", BASELINE_FORMAT);
  reader->has_heading = true;
  reader->costs->knows_inlined = format > 1;
  return format <= BASELINE_FORMAT || error_set(err, "this baseline is from a newer version of census; upgrade census");
}

static bool read_statement(void *context, const Statement *statement, uint32_t line, Error *err) {
  (void)line;
  Reader *reader = context;
  if (!reader->has_heading) return read_heading(reader, statement, err);
  if (reader->has_ended) return error_set(err, "this comes after `end`");
  const char *keyword = statement->words.count ? statement->words.items[0] : statement->settings.items->key;
  Suggestions near = {.wanted = keyword};
  for (size_t i = 0; i < COUNT_OF(forms); i++) {
    if (strcasecmp(keyword, forms[i].keyword) != 0) continue;
    if (statement->words.count <= forms[i].least_words) return error_set(err, "%s needs a name after it", keyword);
    if (statement->words.count - 1 > forms[i].most_words || (statement->settings.count && !forms[i].has_settings))
      return error_set(err, "too much follows %s; put quotes around a name that holds a blank or an =", keyword);
    return forms[i].read(reader, statement, err);
  }
  for (size_t i = 0; i < COUNT_OF(forms); i++) suggest_offer(&near, forms[i].keyword);
  error_set(err, "no line of a baseline begins with '%s'", keyword);
  suggest_append(&near, "", err);
  return false;
}

bool baseline_read(const char *path, RunCosts *costs, Error *err) {
  *costs = (RunCosts){0};
  Reader reader = {.costs = costs};
  bool is_read = statements_read(path, read_statement, &reader, &costs->arena, err);
  map_free(&reader.columns);
  cost_lines_sort(&reader.lines);
  CostColumn *instructions = costs_find(costs, own_instructions);
  if (instructions)
    instructions->lines = reader.lines;
  else
    VECTOR_FREE(&reader.lines);
  if (!is_read) return reader.has_heading ? false : error_prefix(err, "%s is not a census profile or baseline", path);
  if (!reader.has_heading) return error_set(err, "%s is empty, not a census profile or baseline", path);
  if (!reader.has_ended) return error_set(err, "%s was cut short: its last line is not `end`", path);
  return true;
}
