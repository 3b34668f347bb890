// Reads a baseline, which people may have edited, merged or cut short.
#include <string.h>
#include <sys/param.h>

#include "base/cpu_level.h"
#include "base/suggest.h"
#include "compare/diff/stable_names.h"
#include "compare/gate/amount.h"
#include "compare/gate/baseline.h"
#include "compare/gate/statement.h"

typedef struct {
  RunCosts *costs;
  const char *file;  // of the functions that follow; or NULL
  bool has_heading, has_ended;
} Reader;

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
  CostKind kind;
  if (!cost_parse(key, &kind, err)) return false;
  if (!costs_have(reader->costs, kind)) return error_set(err, "%s is not in the line that begins with `metrics`", key);
  return read_number(value, PROFILE_MAX_COUNT, &item->values[kind], err);
}

static bool add_item(Reader *reader, const Statement *statement, CostLevel level, CostItem item, Error *err) {
  VECTOR_EACH(setting, &statement->settings) if (!read_setting(reader, setting, &item, err)) return false;
  for (CostKind kind = COST_INCLUSIVE; kind < COST_KINDS; kind += 2)
    if (costs_have(reader->costs, kind)) item.values[kind] = MAX(item.values[kind], item.values[kind - 1]);
  VECTOR_PUSH(&reader->costs->items[level], item);
  return true;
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

static bool read_metrics(Reader *reader, const Statement *statement, Error *err) {
  for (size_t i = 1; i < statement->words.count; i++) {
    CostKind kind;
    if (!cost_parse(statement->words.items[i], &kind, err)) return false;
    reader->costs->measured |= 1u << kind;
  }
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
        !read_number(instructions, PROFILE_MAX_COUNT, &line.values[COST_INSTRUCTIONS], err))
      return false;
    VECTOR_PUSH(&costs->lines, line);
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
    {"file", 1, 1, false, read_file},
    {"module", 1, 1, true, read_module},
    {"region", 1, 1, true, read_region},
    {"run", 0, 0, true, read_run},
    {"command", 0, SIZE_MAX, false, read_command},
    {"options", 0, SIZE_MAX, false, read_options},
    {"metrics", 1, SIZE_MAX, false, read_metrics},
    {"cpu", 1, 1, false, read_cpu},
    {"end", 0, 0, false, read_end},
};

static bool read_heading(Reader *reader, const Statement *statement, Error *err) {
  uint64_t format;
  if (statement->words.count != 2 || strcasecmp(statement->words.items[0], BASELINE_HEADING) != 0 ||
      !read_number(statement->words.items[1], UINT32_MAX, &format, err))
    return error_set(err, "a baseline begins with `" BASELINE_HEADING " %d`", BASELINE_FORMAT);
  reader->has_heading = true;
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
  if (!statements_read(path, read_statement, &reader, &costs->arena, err))
    return reader.has_heading ? false : error_prefix(err, "%s is not a census profile or baseline", path);
  if (!reader.has_heading) return error_set(err, "%s is empty, not a census profile or baseline", path);
  if (!reader.has_ended) return error_set(err, "%s was cut short: its last line is not `end`", path);
  costs_sort_lines(costs);
  return true;
}
