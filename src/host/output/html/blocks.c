// The costliest functions, each with its top blocks by each measure.
#include "html/parts.h"
#include "query/code.h"
#include "query/times.h"

enum { MAX_FUNCTIONS = 2000, TOP_BLOCKS = 20 };
enum { BY_INSTRUCTIONS, BY_EXECUTIONS, BY_TIME, BY_CYCLES, MEASURES };

static const char *const measure_keys[MEASURES] = {"instructions", "executions", "time", "cycles"};

// For each measure, an array that is indexed like the profile's blocks or functions.
typedef struct {
  uint64_t *of[MEASURES];
} Measures;

static Measures measures_new(size_t count) {
  Measures measures;
  for (int by = 0; by < MEASURES; by++) measures.of[by] = memory_zeroed(count, sizeof(uint64_t));
  return measures;
}

static void measures_free(Measures *measures) {
  for (int by = 0; by < MEASURES; by++) free(measures->of[by]);
}

// In a run with cycles, they are the query's first metric.
static void measure(Query *query, Measures *blocks, Measures *functions) {
  const Profile *profile = query->profile;
  const Selection *selection = &query->selection;
  CodeCosts cycles = profile->plan.cycles ? code_costs_new(query, query->metrics.items, 1) : (CodeCosts){0};
  BlockCount *counts = selection_block_counts(profile, selection);
  TimeSums times;
  uint32_t *time_numbers = times_sum_blocks(profile, selection, &times);
  for (size_t i = 0; i < profile->blocks.count; i++) {
    const ProfileBlock *block = &profile->blocks.items[i];
    blocks->of[BY_INSTRUCTIONS][i] = counts[i].executions * block->instruction_count;
    blocks->of[BY_EXECUTIONS][i] = counts[i].executions;
    if (time_numbers[i]) blocks->of[BY_TIME][i] = times.all.items[time_numbers[i] - 1].self_time_ns;
    if (cycles.query && code_costs_of_block(&cycles, (uint32_t)i)) blocks->of[BY_CYCLES][i] = *cycles.values;
    for (int by = 0; by < MEASURES; by++) functions->of[by][block->function] += blocks->of[by][i];
  }
  if (cycles.query) code_costs_free(&cycles);
  free(time_numbers);
  times_free_sums(&times);
  free(counts);
}

// Flags those of `count` items from `first` on that are among the top by some measure. The caller frees the result.
static bool *choose_top(const Measures *measures, size_t first, size_t count, size_t top) {
  bool *chosen = memory_zeroed(count, sizeof *chosen);
  for (int by = 0; by < MEASURES; by++) {
    size_t ranked;
    uint32_t *order = rank_costs(measures->of[by] + first, count, &ranked);
    for (size_t i = 0; i < ranked && i < top; i++) chosen[order[i]] = true;
    free(order);
  }
  return chosen;
}

static json_t *measured_value(const Measures *measures, size_t index) {
  json_t *value = json_object();
  for (int by = 0; by < MEASURES; by++) value_set(value, measure_keys[by], value_count(measures->of[by][index]));
  return value;
}

static json_t *block_value(HtmlPage *page, const Measures *blocks, size_t index) {
  const ProfileBlock *block = &page->profile->blocks.items[index];
  json_t *value = measured_value(blocks, index);
  value_set(value, "address", value_count(block->address));
  const ProfileFunction *function = &page->profile->functions.items[block->function];
  const ProfileLine *line = profile_line_at(page->profile, function, block->address);
  if (!line || !line->line || line->file == PROFILE_NONE) return value;
  value_set(value, "file", value_text(profile_file_path(page->profile, line->file)));
  value_set(value, "line", value_count(line->line));
  value_set(value, "source", page_source_line(page, line->file, line->line));
  return value;
}

static json_t *top_blocks(HtmlPage *page, const Measures *blocks, const ProfileFunction *function) {
  bool *chosen = choose_top(blocks, function->first_block, function->block_count, TOP_BLOCKS);
  json_t *array = json_array();
  for (size_t i = 0; i < function->block_count; i++)
    if (chosen[i]) value_push(array, block_value(page, blocks, function->first_block + i));
  free(chosen);
  return array;
}

json_t *blocks_total_value(Query *query) {
  const Profile *profile = query->profile;
  Measures blocks = measures_new(profile->blocks.count), functions = measures_new(profile->functions.count),
           totals = measures_new(1);
  measure(query, &blocks, &functions);
  for (size_t i = 0; i < profile->functions.count; i++)
    for (int by = 0; by < MEASURES; by++) *totals.of[by] += functions.of[by][i];
  json_t *value = measured_value(&totals, 0);
  measures_free(&totals);
  measures_free(&functions);
  measures_free(&blocks);
  return value;
}

void parts_add_blocks(const SliceWriter *writer) {
  const Profile *profile = writer->page->profile;
  Measures blocks = measures_new(profile->blocks.count), functions = measures_new(profile->functions.count);
  measure(writer->query, &blocks, &functions);
  bool *chosen = choose_top(&functions, 0, profile->functions.count, slice_allowance(writer->slice, MAX_FUNCTIONS));
  json_t *rows = json_array();
  size_t left_out = 0;
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    left_out += !chosen[i] && functions.of[BY_EXECUTIONS][i];
    if (!chosen[i]) continue;
    json_t *row = measured_value(&functions, i);
    value_set(row, "frame", value_count(page_frame(writer->page, i)));
    value_set(row, "blocks", top_blocks(writer->page, &blocks, &profile->functions.items[i]));
    value_push(rows, row);
  }
  page_add_part(writer->page, json_pack("{s:o, s:o}", "functions", rows, "left_out", value_count(left_out)),
                "%u/blocks", writer->slice->number);
  free(chosen);
  measures_free(&functions);
  measures_free(&blocks);
}
