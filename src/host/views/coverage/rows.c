// The six views of coverage. Those by file, module and function share the columns of their ratios.
#include "views/coverage/rows.h"

#include <stdio.h>
#include <string.h>

#include "profile/twins.h"
#include "views/views.h"

const char *const coverage_keys[MEASURE_COUNT][3] = {
    {"lines", "covered_lines", "new_lines"},
    {"functions", "covered_functions", "new_functions"},
    {"blocks", "covered_blocks", "new_blocks"},
    {"branches", "covered_branches", "new_branches"},
};

enum { PERCENT, COVERED, TOTAL, FRESH, RATIO_COLUMNS, OWN = MEASURE_COUNT * RATIO_COLUMNS };

static size_t leading_measure(const CoverageRows *rows) {
  if (coverage_is_of_functions(rows->profile)) return MEASURE_FUNCTIONS;
  return rows->coverage->lines.count ? MEASURE_LINES : MEASURE_BLOCKS;
}

// Text shows the percentage and the counts of the leading measure, and only the percentages of the others.
static void use_summary_columns(const CoverageRows *rows, const Column *own, size_t own_count, unsigned hidden) {
  static const char *const percent_keys[] = {"line_rate", "function_rate", "block_rate", "branch_rate"};
  Column *columns = arena_allocate(&rows->table->arena, (OWN + own_count) * sizeof *columns);
  size_t leading = leading_measure(rows);
  for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
    Column *ratio = columns + measure * RATIO_COLUMNS;
    unsigned traits = measure == leading ? 0 : COLUMN_DETAIL;
    bool is_shown = measure == leading || (measure != MEASURE_BLOCKS && !(hidden >> measure & 1));
    ratio[PERCENT] =
        (Column){percent_keys[measure], COLUMN_REAL, .traits = COLUMN_RATE | (is_shown ? 0 : COLUMN_DETAIL)};
    ratio[COVERED] = (Column){coverage_keys[measure][1], COLUMN_COUNT, .traits = COLUMN_DETAIL};
    ratio[TOTAL] = (Column){coverage_keys[measure][0], COLUMN_COUNT, .traits = traits};
    ratio[FRESH] = (Column){coverage_keys[measure][2], COLUMN_COUNT, .traits = traits};
  }
  for (size_t i = 0; i < own_count; i++) columns[OWN + i] = own[i];
  rows->table->columns = columns;
  rows->table->column_count = OWN + own_count;
}

// NULL if the row is not wanted.
static Row *add_summary(const CoverageRows *rows, const Ratios *ratios) {
  uint64_t total = 0, covered = 0, fresh = 0;
  for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
    total += ratios->of[measure].total;
    covered += ratios->of[measure].covered;
    fresh += ratios->of[measure].fresh;
  }
  if (!total || (rows->only_unrun && covered == total) || (rows->coverage->has_base && !fresh)) return NULL;
  Row *row = table_add_row(rows->table);
  for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
    Ratio ratio = ratios->of[measure];
    size_t first = measure * RATIO_COLUMNS;
    if (!ratio.total && (measure == MEASURE_LINES || coverage_is_of_functions(rows->profile))) continue;
    if (ratio.total) row_set(row, first + PERCENT, (Cell){.real = (double)ratio.covered / (double)ratio.total});
    row_set_number(row, first + COVERED, ratio.covered);
    row_set_number(row, first + TOTAL, ratio.total);
    if (rows->coverage->has_base) row_set_number(row, first + FRESH, ratio.fresh);
  }
  return row;
}

// The most new code first, or without a base the most unrun code.
static void sort_summaries(const CoverageRows *rows) {
  size_t first = leading_measure(rows) * RATIO_COLUMNS;
  if (rows->coverage->has_base) {
    table_sort(rows->table, first + FRESH);
    return;
  }
  VECTOR_EACH(row, &rows->table->rows) { (*row)->cells[first + TOTAL].number -= (*row)->cells[first + COVERED].number; }
  table_sort(rows->table, first + TOTAL);
  VECTOR_EACH(row, &rows->table->rows) { (*row)->cells[first + TOTAL].number += (*row)->cells[first + COVERED].number; }
}

// As in "3-5, 9". A range runs on over lines without code.
static const char *unrun_ranges(const CoverageLine *first, const CoverageLine *end, Arena *arena) {
  char *text = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&text, &size);
  for (const CoverageLine *line = first; stream && line < end; line++) {
    if (line->executions) continue;
    const CoverageLine *start = line;
    while (line + 1 < end && !line[1].executions) line++;
    fprintf(stream, "%s%u", ftell(stream) ? ", " : "", start->line);
    if (line != start) fprintf(stream, "-%u", line->line);
  }
  if (stream) fclose(stream);
  const char *kept = size ? arena_string(arena, text) : NULL;
  free(text);
  return kept;
}

static void fill_files(const CoverageRows *rows) {
  enum { PATH = OWN, NAME, UNRUN };
  static const Column columns[] = {{"file", COLUMN_TEXT, .traits = COLUMN_PATH},
                                   {"name", COLUMN_TEXT, .traits = COLUMN_DETAIL},
                                   {"unrun_lines", COLUMN_TEXT, .traits = COLUMN_DETAIL}};
  use_summary_columns(rows, columns, COUNT_OF(columns), 0);
  const CoverageLine *lines = rows->coverage->lines.items;
  for (size_t first = 0, end = 0; first < rows->coverage->lines.count; first = end) {
    while (end < rows->coverage->lines.count && lines[end].file == lines[first].file) end++;
    Row *row = add_summary(rows, &rows->coverage->files[lines[first].file]);
    if (!row) continue;
    const char *path = profile_file_path(rows->profile, lines[first].file);
    row_set_text(row, PATH, path);
    row_set_text(row, NAME, basename(path));
    row_set_text(row, UNRUN, unrun_ranges(lines + first, lines + end, &rows->table->arena));
  }
  sort_summaries(rows);
}

static void fill_modules(const CoverageRows *rows) {
  enum { NAME = OWN, PATH };
  static const Column columns[] = {{"name", COLUMN_TEXT, .traits = 0}, {"path", COLUMN_TEXT, .traits = COLUMN_DETAIL}};
  use_summary_columns(rows, columns, COUNT_OF(columns), 0);
  for (size_t i = 0; i < rows->profile->modules.count; i++) {
    Row *row = add_summary(rows, &rows->coverage->modules[i]);
    if (!row) continue;
    row_set_text(row, NAME, rows->profile->modules.items[i].name);
    row_set_text(row, PATH, rows->profile->modules.items[i].path);
  }
  sort_summaries(rows);
}

static void fill_functions(const CoverageRows *rows) {
  enum { EXECUTIONS = OWN, NAME, FULL_NAME, SYMBOL, MODULE, ADDRESS, SOURCE_FILE, SOURCE_LINE, SHARED_WITH };
  static const Column columns[] = {{"executions", COLUMN_COUNT, .traits = 0},
                                   {"name", COLUMN_TEXT, .traits = COLUMN_SYMBOL},
                                   {"full_name", COLUMN_TEXT, .traits = COLUMN_DETAIL},
                                   {"symbol", COLUMN_TEXT, .traits = COLUMN_DETAIL},
                                   {"module", COLUMN_TEXT, .traits = COLUMN_DETAIL},
                                   {"address", COLUMN_ADDRESS, .traits = COLUMN_DETAIL},
                                   {"file", COLUMN_TEXT, .traits = COLUMN_PATH},
                                   {"line", COLUMN_NUMBER, .traits = 0},
                                   SHARED_WITH_COLUMN};
  use_summary_columns(rows, columns, COUNT_OF(columns), 1 << MEASURE_FUNCTIONS);
  VECTOR_EACH(covered, &rows->coverage->functions) {
    Row *row = add_summary(rows, &covered->ratios);
    if (!row) continue;
    const ProfileFunction *function = &rows->profile->functions.items[covered->function];
    row_set_number(row, EXECUTIONS, covered->executions);
    row_set_text(row, NAME, function->names.name);
    row_set_text(row, FULL_NAME, function->names.full_name);
    row_set_text(row, SYMBOL, function->names.symbol);
    row_set_text(row, MODULE, rows->profile->modules.items[function->module].name);
    row_set_number(row, ADDRESS, function->address);
    row_set_position(row, SOURCE_FILE, rows->profile, function->file, function->line);
    row_set_text(row, SHARED_WITH, twins_other_names(rows->profile, covered->function, &rows->table->arena));
  }
  sort_summaries(rows);
}

// Columns of the views by line, block and branch.
enum { PLACE_FILE, PLACE_LINE, PLACE_FUNCTION, PLACE_MODULE, PLACE_COLUMNS };
#define PLACE                                                                         \
  {"file", COLUMN_TEXT, .traits = COLUMN_PATH}, {"line", COLUMN_NUMBER, .traits = 0}, \
      {"function", COLUMN_TEXT, .traits = COLUMN_SYMBOL}, {                           \
    "module", COLUMN_TEXT, .traits = COLUMN_DETAIL                                    \
  }

static bool is_wanted(const CoverageRows *rows, bool is_covered, bool is_new) {
  return !(rows->only_unrun && is_covered) && (is_new || !rows->coverage->has_base);
}

static Row *add_placed(const CoverageRows *rows, uint32_t function_index, uint32_t file, uint32_t line) {
  const ProfileFunction *function = &rows->profile->functions.items[function_index];
  size_t first = (size_t)table_find_column(rows->table, "file");
  Row *row = table_add_row(rows->table);
  row_set_position(row, first + PLACE_FILE, rows->profile, file, line);
  row_set_text(row, first + PLACE_FUNCTION, function->names.name);
  row_set_text(row, first + PLACE_MODULE, rows->profile->modules.items[function->module].name);
  return row;
}

static void use_columns(Table *table, const Column *columns, size_t count) {
  table->columns = columns;
  table->column_count = count;
}

static void fill_lines(const CoverageRows *rows) {
  static const Column columns[] = {{"executions", COLUMN_COUNT, .traits = 0}, PLACE, SHARED_COLUMN};
  use_columns(rows->table, columns, COUNT_OF(columns));
  VECTOR_EACH(line, &rows->coverage->lines) {
    if (!is_wanted(rows, line->executions, line->is_new)) continue;
    Row *row = add_placed(rows, line->function, line->file, line->line);
    row_set_number(row, 0, line->executions);
    if (line->is_shared) row_set_number(row, 1 + PLACE_COLUMNS, true);
  }
}

static void fill_blocks(const CoverageRows *rows) {
  enum { EXECUTIONS, ADDRESS, BYTES };
  static const Column columns[] = {{"executions", COLUMN_COUNT, .traits = 0},
                                   {"address", COLUMN_ADDRESS, .traits = 0},
                                   {"bytes", COLUMN_COUNT, .traits = 0},
                                   PLACE};
  use_columns(rows->table, columns, COUNT_OF(columns));
  VECTOR_EACH(block, &rows->coverage->blocks) {
    if (!is_wanted(rows, block->executions, block->is_new)) continue;
    Row *row = add_placed(rows, block->function, block->file, block->line);
    row_set_number(row, EXECUTIONS, block->executions);
    row_set_number(row, ADDRESS, block->address);
    row_set_number(row, BYTES, block->size);
  }
}

static void fill_branches(const CoverageRows *rows) {
  enum { TAKEN, NOT_TAKEN, ADDRESS };
  static const Column columns[] = {{"taken", COLUMN_COUNT, .traits = 0},
                                   {"not_taken", COLUMN_COUNT, .traits = 0},
                                   {"address", COLUMN_ADDRESS, .traits = 0},
                                   PLACE};
  use_columns(rows->table, columns, COUNT_OF(columns));
  VECTOR_EACH(branch, &rows->coverage->branches) {
    if (!is_wanted(rows, branch->taken && branch->not_taken, branch->is_new)) continue;
    Row *row = add_placed(rows, branch->function, branch->file, branch->line);
    row_set_number(row, TAKEN, branch->taken);
    row_set_number(row, NOT_TAKEN, branch->not_taken);
    row_set_number(row, ADDRESS, branch->address);
  }
}

const CoverageView *coverage_view(size_t index) {
  static const CoverageView views[] = {
      {"file", MEASURE_LINES, true, fill_files},
      {"module", MEASURE_LINES, false, fill_modules},
      {"function", MEASURE_FUNCTIONS, false, fill_functions},
      {"line", MEASURE_LINES, true, fill_lines},
      {"block", MEASURE_BLOCKS, false, fill_blocks},
      {"branch", MEASURE_BRANCHES, false, fill_branches},
  };
  return index < COUNT_OF(views) ? &views[index] : NULL;
}
