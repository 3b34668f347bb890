// The view by source line: a row for each line in each function, and one for a function's code that has no line.
#include "base/map.h"
#include "views/views.h"
#include "x86/decode.h"

enum { COST, SOURCE_FILE, SOURCE_LINE, FUNCTION, MODULE, INLINED };
static const Column columns[] = {
    [COST] = INSTRUCTIONS_COLUMN,
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [SOURCE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [FUNCTION] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [INLINED] = {.key = "inlined", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
};

typedef struct {
  const Profile *profile;
  const ProfileFunction *function;
  Table *table;
  Decoder *decoder;
  Map rows;  // of this function: file and line to the row's index, plus one
} LineCounter;

static void charge_row(void *context, const ProfileLine *line, uint64_t instructions) {
  LineCounter *counter = context;
  const Profile *profile = counter->profile;
  uint64_t key = line ? (uint64_t)line->file << 32 | line->line : UINT64_MAX;
  uint64_t found = map_get(&counter->rows, key);
  if (found) {
    counter->table->rows.items[found - 1]->cells[COST].number += instructions;
    return;
  }
  Row *row = view_add_row(counter->table, instructions);
  map_put(&counter->rows, key, counter->table->rows.count);
  row_set_text(row, FUNCTION, counter->function->names.name);
  row_set_text(row, MODULE, profile->modules.items[counter->function->module].name);
  if (!line) return;
  view_set_position(row, SOURCE_FILE, profile, line->file, line->line);
  if (line->inlined != PROFILE_NONE)
    row_set_text(row, INLINED, profile->inline_names.items[profile->inlines.items[line->inlined].callee].name);
}

void view_split_by_line(const Profile *profile, const ProfileBlock *block, uint64_t executions, Decoder *decoder,
                        LineCharger *charge, void *context) {
  const ProfileFunction *function = &profile->functions.items[block->function];
  uint32_t left = block->instruction_count;
  Instruction instruction;
  for (size_t at = 0; function->line_count && left; at += instruction.length, left--) {
    if (decode(decoder, block->bytes + at, block->size - at, &instruction) != DECODE_OK) break;
    charge(context, profile_line_at(profile, function, block->address + at), executions);
  }
  if (left) charge(context, NULL, executions * left);
}

typedef struct {
  uint64_t instructions;
  bool has_lines;
} ModuleLines;

// Speaks of the programs and of the costliest module. That a library has no lines is seldom news.
static void note_missing_lines(const Profile *profile, const ModuleLines *modules, Table *table) {
  uint64_t most = 0;
  for (size_t i = 0; i < profile->modules.count; i++)
    if (modules[i].instructions > most) most = modules[i].instructions;
  size_t count = 0, costliest = 0;
  for (size_t i = 0; i < profile->modules.count; i++) {
    bool matters = profile->modules.items[i].is_program || modules[i].instructions == most;
    if (!matters || !modules[i].instructions || modules[i].has_lines) continue;
    if (!count++ || modules[i].instructions > modules[costliest].instructions) costliest = i;
  }
  if (!count) return;
  table_note(table,
             "no line data for %s%s, so those rows are whole functions; build with -g, or record with --debug-dir",
             profile->modules.items[costliest].name, count > 1 ? " and other programs" : "");
}

static void add_lines(const Profile *profile, const Selection *selection, const ReportOptions *options, Table *table) {
  (void)options;
  BlockCount *counts = selection_block_counts(profile, selection);
  ModuleLines *modules = memory_zeroed(profile->modules.count, sizeof *modules);
  LineCounter counter = {.profile = profile, .table = table, .decoder = decoder_new()};
  VECTOR_EACH(function, &profile->functions) {
    counter.function = function;
    modules[function->module].has_lines |= function->line_count != 0;
    for (size_t i = function->first_block; i < function->first_block + function->block_count; i++) {
      if (!counts[i].executions) continue;
      view_split_by_line(profile, &profile->blocks.items[i], counts[i].executions, counter.decoder, charge_row,
                         &counter);
      modules[function->module].instructions += counts[i].executions * profile->blocks.items[i].instruction_count;
    }
    map_free(&counter.rows);
  }
  note_missing_lines(profile, modules, table);
  decoder_free(counter.decoder);
  free(modules);
  free(counts);
}

const View line_view = {.name = "line", VIEW_COLUMNS(columns), .add_rows = add_lines};
