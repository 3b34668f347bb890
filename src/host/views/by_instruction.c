// The view by instruction.
#include "base/map.h"
#include "query/classified_code.h"
#include "query/code.h"
#include "views/views.h"
#include "x86/decode.h"
#include "x86/format.h"

enum {
  ADDRESS = 1,
  TEXT,
  FUNCTION,
  MODULE,
  SOURCE_FILE,
  SOURCE_LINE,
  EXECUTIONS,
  BYTES,
  TAKEN,
  NOT_TAKEN,
  REP_ITERATIONS,
  PREDICATED_TRUE
};
static const Column columns[] = {
    INSTRUCTIONS_COLUMN,
    [ADDRESS] = {.key = "address", .type = COLUMN_ADDRESS},
    [TEXT] = {.key = "text", .type = COLUMN_TEXT},
    [FUNCTION] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [SOURCE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [EXECUTIONS] = {.key = "executions", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [BYTES] = {.key = "bytes", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [TAKEN] = {.key = "taken", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [NOT_TAKEN] = {.key = "not_taken", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [REP_ITERATIONS] = {.key = "rep_iterations", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL | COLUMN_OF_METRIC},
    [PREDICATED_TRUE] = {.key = "predicated_true", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
};

typedef struct {
  Report *report;
  CodeCosts costs;
  Map texts;  // the bytes of a short instruction that reads the same at any address, to its text
  bool has_predicates;
} Lister;

static const char *text_of(Lister *lister, const uint8_t *bytes, const Instruction *instruction, uint64_t address) {
  uint64_t key = 0;
  bool is_relative =
      instruction->traits & TRAIT_RIP_RELATIVE || instruction->relative || flow_is_direct(instruction->flow);
  if (!is_relative && instruction->length < sizeof key) {
    key = instruction->length;
    for (size_t i = 0; i < instruction->length; i++) key |= (uint64_t)bytes[i] << (8 * i + 8);
  }
  const char *known = key ? map_get_pointer(&lister->texts, key) : NULL;
  if (known) return known;
  InstructionText formatted;
  format_instruction(bytes, instruction->length, address, &formatted);
  const char *text = arena_string(&lister->report->table->arena, formatted.text);
  if (key) map_put(&lister->texts, key, (uintptr_t)text);
  return text;
}

static void add_block(Lister *lister, uint32_t index) {
  const Profile *profile = lister->report->profile;
  const ProfileFunction *function = &profile->functions.items[profile->blocks.items[index].function];
  BlockCount count = lister->costs.counts[index];
  for (InstructionReader reader = code_read_block(&lister->costs, index); code_next_instruction(&reader);) {
    if (!code_costs_are_some(&lister->costs)) continue;
    Instruction instruction = reader.instruction;
    Row *row = report_add_values(lister->report, lister->costs.values);
    row_set_number(row, ADDRESS, reader.address);
    row_set_text(row, TEXT, text_of(lister, reader.bytes, &instruction, reader.address));
    row_set_text(row, FUNCTION, function->names.name);
    row_set_text(row, MODULE, profile->modules.items[function->module].name);
    const ProfileLine *line = profile_line_at(profile, function, reader.address);
    if (line) row_set_position(row, SOURCE_FILE, profile, line->file, line->line);
    row_set_number(row, EXECUTIONS, count.executions);
    row_set_number(row, BYTES, instruction.length);
    if (instruction.traits & TRAIT_REP) row_set_number(row, REP_ITERATIONS, 0);
    if (lister->has_predicates && instruction.traits & (TRAIT_REP | TRAIT_CONDITIONAL_MOVE))
      row_set_number(row, PREDICATED_TRUE, 0);
    if (!flow_is_conditional(instruction.flow)) continue;
    row_set_number(row, TAKEN, count.taken);
    row_set_number(row, NOT_TAKEN, count.executions - count.taken);
  }
}

// `first_rows` has each block's first row, and then the number of rows.
static void add_tallies(const Profile *profile, const Selection *selection, const size_t *first_rows, Table *table) {
  uint64_t *counts = selection_tally_counts(profile, selection);
  for (size_t i = 0; i < profile->tallies.count; i++) {
    const ProfileTally *tally = &profile->tallies.items[i];
    if (tally->block == PROFILE_NONE) continue;
    if (tally->kind != TALLY_REP_ITERATIONS && tally->kind != TALLY_PREDICATE_TRUE) continue;
    size_t column = tally->kind == TALLY_REP_ITERATIONS ? REP_ITERATIONS : PREDICATED_TRUE;
    for (size_t j = first_rows[tally->block]; j < first_rows[tally->block + 1]; j++) {
      Row *row = table->rows.items[j];
      if (row->cells[ADDRESS].number == tally->subject)
        row_set_number(row, column, row->cells[column].number + counts[i]);
    }
  }
  free(counts);
}

static void add_instructions(Report *report) {
  const Profile *profile = report->profile;
  Query *query = &report->query;
  size_t *first_rows = memory_zeroed(profile->blocks.count + 1, sizeof *first_rows);
  Lister lister = {report, code_costs_new(query, query->metrics.items, query->metrics.count),
                   .has_predicates = profile_has_predicates(profile)};
  for (uint32_t i = 0; i < profile->blocks.count; i++) {
    if (code_costs_of_block(&lister.costs, i)) add_block(&lister, i);
    first_rows[i + 1] = report->table->rows.count;
  }
  add_tallies(profile, &query->selection, first_rows, report->table);
  code_costs_free(&lister.costs);
  map_free(&lister.texts);
  free(first_rows);
}

const View instruction_view = {
    .name = "instruction", VIEW_COLUMNS(columns), .kind = QUERY_OF_CODE, .add_costs = add_instructions};
