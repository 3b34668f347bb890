// The view by block.
#include "query/code.h"
#include "query/times.h"
#include "views/views.h"
#include "x86/format.h"

enum { LISTED_ADDRESS, LISTED_TEXT };
const Column listing_columns[2] = {
    [LISTED_ADDRESS] = {.key = "address", .type = COLUMN_ADDRESS},
    [LISTED_TEXT] = {.key = "text", .type = COLUMN_TEXT},
};

enum {
  CUMULATIVE_SHARE = 1,
  EXECUTIONS,
  TIMES,
  ADDRESS = TIMES + TIME_TOTAL_COLUMN_COUNT,
  BYTES,
  FUNCTION,
  MODULE,
  SOURCE_FILE,
  SOURCE_LINE,
  SHARE,
  LENGTH,
  TAKEN,
  NOT_TAKEN,
  DISASSEMBLY
};
static const Column columns[] = {
    INSTRUCTIONS_COLUMN,
    [CUMULATIVE_SHARE] = {.key = "cumulative", .type = COLUMN_REAL, .traits = COLUMN_RATE},
    [EXECUTIONS] = {.key = "executions", .type = COLUMN_COUNT},
    [TIMES] = TIME_TOTAL_COLUMNS,
    [ADDRESS] = {.key = "address", .type = COLUMN_ADDRESS},
    [BYTES] = {.key = "bytes", .type = COLUMN_COUNT},
    [FUNCTION] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [SOURCE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [SHARE] = {.key = "share", .type = COLUMN_REAL, .traits = COLUMN_DETAIL},
    [LENGTH] = {.key = "length", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [TAKEN] = {.key = "taken", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [NOT_TAKEN] = {.key = "not_taken", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [DISASSEMBLY] = DISASSEMBLY_COLUMN,
};

const List *view_disassemble(const ProfileBlock *block, Table *table) {
  List *listing = table_new_list(table, &columns[DISASSEMBLY], block->instruction_count);
  size_t count = 0;
  for (size_t at = 0; at < block->size && count < listing->count;) {
    Row *row = listing->rows[count++];
    row_set_number(row, LISTED_ADDRESS, block->address + at);
    InstructionText instruction;
    at += format_instruction(block->bytes + at, block->size - at, block->address + at, &instruction);
    row_set_text(row, LISTED_TEXT, arena_string(&table->arena, instruction.text));
  }
  listing->count = count;
  return listing;
}

static void add_shares(Table *table) {
  table_sort(table, 0);
  uint64_t so_far = 0;
  VECTOR_EACH(row, &table->rows) {
    if (!table->whole) return;
    uint64_t cost = (*row)->cells[0].number;
    so_far += cost;
    row_set(*row, SHARE, (Cell){.real = (double)cost / (double)table->whole});
    row_set(*row, CUMULATIVE_SHARE, (Cell){.real = (double)so_far / (double)table->whole});
  }
}

static void add_blocks(Report *report) {
  const Profile *profile = report->profile;
  Table *table = report->table;
  CodeCosts costs = code_costs_new(&report->query, report->query.metrics.items, report->query.metrics.count);
  const BlockCount *counts = costs.counts;
  TimeSums times;
  uint32_t *time_numbers = times_sum_blocks(profile, &report->query.selection, &times);
  for (uint32_t i = 0; i < profile->blocks.count; i++) {
    if (!code_costs_of_block(&costs, i)) continue;
    const ProfileBlock *block = &profile->blocks.items[i];
    const ProfileFunction *function = &profile->functions.items[block->function];
    Row *row = report_add_values(report, costs.values);
    row_set_number(row, EXECUTIONS, counts[i].executions);
    if (time_numbers[i]) times_set_totals(row, TIMES, &times.all.items[time_numbers[i] - 1]);
    row_set_number(row, ADDRESS, block->address);
    row_set_number(row, BYTES, block->size);
    row_set_text(row, FUNCTION, function->names.name);
    row_set_text(row, MODULE, profile->modules.items[function->module].name);
    row_set_number(row, LENGTH, block->instruction_count);
    const ProfileLine *line = profile_line_at(profile, function, block->address);
    if (line) row_set_position(row, SOURCE_FILE, profile, line->file, line->line);
    if (block->is_conditional) {
      row_set_number(row, TAKEN, counts[i].taken);
      row_set_number(row, NOT_TAKEN, counts[i].executions - counts[i].taken);
    }
    if (report->options->disassemble) row_set(row, DISASSEMBLY, (Cell){.list = view_disassemble(block, table)});
  }
  free(time_numbers);
  times_free_sums(&times);
  code_costs_free(&costs);
  add_shares(table);
}

const View block_view = {
    .name = "block", VIEW_COLUMNS(columns), .kind = QUERY_OF_CODE, .lists_last = true, .add_costs = add_blocks};
