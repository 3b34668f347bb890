// Finds the largest cause, and its costliest line.
#include "query/cycles/explain.h"

#include "base/map.h"
#include "base/shorten.h"
#include "query/code.h"
#include "query/cycles/metrics.h"

enum { NAME_WIDTH = 60 };

#define KEY "explanation"

static const Figure *find_figure(const Table *table, const char *key) {
  VECTOR_EACH(figure, &table->figures) if (strcmp(figure->column.key, key) == 0) return figure;
  return NULL;
}

void explanation_add(Table *table, Text *sentence) {
  VECTOR_PUSH(&table->figures, (Figure){{.key = KEY, .type = COLUMN_TEXT, .traits = COLUMN_BELOW},
                                        {.text = arena_string(&table->arena, text_string(sentence))}});
  VECTOR_FREE(sentence);
}

const char *explanation_of(const Table *table) {
  const Figure *figure = find_figure(table, KEY);
  return figure ? figure->value.text : NULL;
}

void explanation_add_place(Text *sentence, bool is_most, const char *file, uint32_t line, const char *function) {
  text_add(sentence, is_most ? " " : ", above all ");
  if (file) {
    text_add_format(sentence, "at %s:%u", basename(file), line);
    return;
  }
  Text name = {0};
  text_add(&name, function);
  shorten_templates(&name, NAME_WIDTH);
  text_add_format(sentence, "in %s", text_string(&name));
  VECTOR_FREE(&name);
}

typedef struct {
  Map sums;  // by file and line, or by function
  uint64_t most;
  uint32_t function, file, line;
} Costliest;

static void visit_line(void *context, const LineCost *cost) {
  Costliest *found = context;
  uint32_t file = cost->line ? cost->line->file : PROFILE_NONE;
  uint32_t line = file == PROFILE_NONE ? cost->function : cost->line->line;
  uint64_t key = (uint64_t)file << 32 | line, sum = map_get(&found->sums, key) + *cost->values;
  map_put(&found->sums, key, sum);
  if (sum > found->most) *found = (Costliest){found->sums, sum, cost->function, file, line};
}

static void add_costliest_place(Query *query, const bool *functions, const Metric *cause, uint64_t total, Text *text) {
  Costliest found = {0};
  CodeCosts costs = code_costs_new(query, cause, 1);
  code_visit_lines(&costs, functions, visit_line, &found);
  if (found.most)
    explanation_add_place(text, found.most > total / 2, profile_file_path(query->profile, found.file), found.line,
                          query->profile->functions.items[found.function].names.name);
  code_costs_free(&costs);
  map_free(&found.sums);
}

static uint64_t chosen_total(Query *query, const bool *functions, const Metric *metric) {
  if (!functions) return query_chosen_total(query, metric);
  uint64_t *own = query_by_function(query, metric, (Grouping){0}, false).own, total = 0;
  for (size_t i = 0; i < query->profile->functions.count; i++) total += functions[i] ? own[i] : 0;
  free(own);
  return total;
}

static void add_totals(Query *query) {
  const Metric *metric;
  for (size_t i = 0; (metric = metric_at(i)); i++)
    if (metric->is_recorded == cycles_are_recorded && !find_figure(query->notes, metric->name))
      VECTOR_PUSH(&query->notes->figures, (Figure){{.key = metric->name, .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
                                                   {query_total(query, metric)}});
}

void cycles_explain(Query *query, const bool *functions) {
  if (!query->profile->plan.cycles) return;
  add_totals(query);
  uint64_t parts[CYCLE_PARTS], total = 0, most = 0;
  for (CyclePart part = 0; part < CYCLE_PARTS; part++)
    total += parts[part] = chosen_total(query, functions, cycle_part_metric(part));
  if (!total) return;
  Text text = {0};
  for (CyclePart part = 0; part < CYCLE_PARTS; part++)
    text_add_format(&text, "%s %.0f%% %s", part ? "," : "The cycles are", 100.0 * (double)parts[part] / (double)total,
                    cycle_part_name(part));
  const Metric *largest = cycle_causes;
  for (const Metric *cause = cycle_causes; cause < cycle_causes + CYCLE_CAUSES; cause++) {
    uint64_t cycles = chosen_total(query, functions, cause);
    if (cycles > most) largest = cause, most = cycles;
  }
  text_add_format(&text, "; %.0f%% are from %s", 100.0 * (double)most / (double)total, largest->name);
  add_costliest_place(query, functions, largest, most, &text);
  explanation_add(query->notes, &text);
}
