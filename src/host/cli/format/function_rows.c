// Describes a surveyed function as a row.
#include "cli/format/function_rows.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "select/listing.h"
#include "select/plan.h"

// Each enum numbers the columns that follow it.
enum { KEY, VALUE };
static const Column verdict_columns[] = {{"rule", .type = COLUMN_TEXT}, {"verdict", .type = COLUMN_TEXT}};
static const Column category_columns[] = {{"category", .type = COLUMN_TEXT}, {"count", .type = COLUMN_COUNT}};

enum { ARGUMENT_NAME, ARGUMENT_TYPE, ARGUMENT_LOCATION };
static const Column argument_columns[] = {
    {"name", .type = COLUMN_TEXT}, {"type", .type = COLUMN_TEXT}, {"location", .type = COLUMN_TEXT}};

enum { CODE_BLOCK, CODE_LOOP_DEPTH, CODE_ADDRESS, CODE_TEXT };
static const Column code_columns[] = {{"block", .type = COLUMN_NUMBER},
                                      {"loop_depth", .type = COLUMN_NUMBER, COLUMN_DETAIL},
                                      {"address", .type = COLUMN_ADDRESS},
                                      {"text", .type = COLUMN_TEXT}};

enum {
  SELECTED,
  INSTRUCTIONS,
  BLOCKS,
  LOOPS,
  NAME,
  LABEL,
  REASON,
  FULL_NAME,
  SYMBOL,
  SIGNATURE,
  MODULE,
  FILE_NAME,
  LINE,
  ADDRESS,
  SIZE,
  OUTER_LOOPS,
  LINKAGE,
  VISIBILITY,
  OVERLAPPING,
  ARGUMENTS,
  CATEGORIES,
  RULES,
  DISASSEMBLY,
  COLUMN_TOTAL
};
static const Column columns[COLUMN_TOTAL] = {
    {"selected", .type = COLUMN_FLAG},
    {"instructions", .type = COLUMN_COUNT},
    {"blocks", .type = COLUMN_COUNT},
    {"loops", .type = COLUMN_COUNT},
    {"name", .type = COLUMN_TEXT, COLUMN_SYMBOL},
    {"label", .type = COLUMN_TEXT, COLUMN_SYMBOL},
    {"reason", .type = COLUMN_TEXT},
    {"full_name", .type = COLUMN_TEXT, COLUMN_DETAIL},
    {"symbol", .type = COLUMN_TEXT, COLUMN_DETAIL},
    {"signature", .type = COLUMN_TEXT, COLUMN_DETAIL},
    {"module", .type = COLUMN_TEXT, COLUMN_DETAIL},
    {"file", .type = COLUMN_TEXT, COLUMN_DETAIL},
    {"line", .type = COLUMN_NUMBER, COLUMN_DETAIL},
    {"address", .type = COLUMN_ADDRESS, COLUMN_DETAIL},
    {"size", .type = COLUMN_COUNT, COLUMN_DETAIL},
    {"outer_loops", .type = COLUMN_COUNT, COLUMN_DETAIL},
    {"linkage", .type = COLUMN_TEXT, COLUMN_DETAIL},
    {"visibility", .type = COLUMN_TEXT, COLUMN_DETAIL},
    {"overlapping", .type = COLUMN_FLAG, COLUMN_DETAIL},
    {"arguments", COLUMN_LIST, COLUMN_DETAIL, argument_columns, .item_column_count = COUNT_OF(argument_columns)},
    {"categories", COLUMN_LIST, COLUMN_DETAIL | COLUMN_KEYED, category_columns,
     .item_column_count = COUNT_OF(category_columns)},
    {"rules", COLUMN_LIST, COLUMN_DETAIL | COLUMN_KEYED, verdict_columns,
     .item_column_count = COUNT_OF(verdict_columns)},
    {"disassembly", COLUMN_LIST, COLUMN_BELOW, code_columns, .item_column_count = COUNT_OF(code_columns)},
};

Table function_rows_new(RowParts parts) {
  Table table = table_new(columns, parts.disassembly ? COLUMN_TOTAL : DISASSEMBLY, 0);
  Column *chosen = arena_copy(&table.arena, columns, sizeof columns);
  chosen[parts.labels ? NAME : LABEL].traits |= COLUMN_DETAIL;
  table.columns = chosen;
  return table;
}

static const char *spell_location(Table *table, ValueLocation location) {
  static const char *const registers[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9"};
  static const char *const prefixes[] = {[PLACE_XMM] = "xmm", [PLACE_STACK] = "rsp+", [PLACE_CONSTANT] = "constant "};
  if (location.place == PLACE_UNKNOWN) return NULL;
  if (location.place == PLACE_REGISTER) return registers[location.at];
  char text[64];
  (void)snprintf(text, sizeof text, "%s%" PRId64, prefixes[location.place], (int64_t)location.at);
  return arena_string(&table->arena, text);
}

static List *list_arguments(Table *table, const Signature *signature) {
  List *list = table_new_list(table, &columns[ARGUMENTS], signature->parameter_count);
  for (size_t i = 0; i < list->count; i++) {
    row_set_text(list->rows[i], ARGUMENT_NAME, signature->parameters[i].name);
    row_set_text(list->rows[i], ARGUMENT_TYPE, signature->parameters[i].type);
    row_set_text(list->rows[i], ARGUMENT_LOCATION, spell_location(table, signature->parameters[i].location));
  }
  return list;
}

static List *list_categories(Table *table, const Binary *binary, const FlowGraph *graph) {
  uint64_t counts[MAX_CATEGORIES] = {0};
  listing_count_categories(binary, graph, counts);
  size_t used = 0;
  for (size_t i = 0; i < MAX_CATEGORIES; i++) used += counts[i] != 0;
  List *list = table_new_list(table, &columns[CATEGORIES], used);
  Row **row = list->rows;
  for (size_t i = 0; i < MAX_CATEGORIES; i++) {
    if (!counts[i]) continue;
    char *name = arena_string(&table->arena, category_name(i));
    for (char *letter = name; *letter; letter++) *letter = (char)tolower(*letter);
    row_set_text(*row, KEY, name);
    row_set_number(*row++, VALUE, counts[i]);
  }
  return list;
}

static List *list_verdicts(Table *table, const Candidate *candidate) {
  static const char *const names[] = {
      [VERDICT_PASS] = "pass", [VERDICT_ACCEPT] = "accept", [VERDICT_REJECT] = "reject"};
  List *list = table_new_list(table, &columns[RULES], RULE_COUNT);
  for (size_t i = 0; i < RULE_COUNT; i++) {
    row_set_text(list->rows[i], KEY, rule_name(i));
    row_set_text(list->rows[i], VALUE, names[candidate->verdicts[i]]);
  }
  return list;
}

static List *list_code(Table *table, const Binary *binary, const FlowGraph *graph) {
  List *list = table_new_list(table, &columns[DISASSEMBLY], graph->instruction_count);
  Row **row = list->rows;
  VECTOR_EACH(block, &graph->blocks) {
    Listing listing = listing_start(binary, block);
    for (size_t i = 0; i < block->instruction_count && listing_next(&listing); i++, row++) {
      row_set_number(*row, CODE_BLOCK, (uint64_t)(block - graph->blocks.items) + 1);
      row_set_number(*row, CODE_LOOP_DEPTH, block->loop == NO_LOOP ? 0 : graph->loops.items[block->loop].depth);
      row_set_number(*row, CODE_ADDRESS, listing.address);
      row_set_text(*row, CODE_TEXT, arena_string(&table->arena, listing.instruction.text));
    }
  }
  return list;
}

static void add_details(Table *table, Row *row, Survey *survey, Candidate *candidate) {
  Binary *binary = survey->binary;
  SourcePosition position = binary_function_position(binary, candidate->function);
  row_set_text(row, FILE_NAME, position.file);
  if (position.line) row_set_number(row, LINE, position.line);
  row_set_text(row, SIGNATURE, survey_signature(survey, candidate));
  row_set_number(row, OVERLAPPING, survey_overlaps(survey, candidate));
  const Signature *signature = binary_signature(binary, candidate->function);
  if (signature) row_set(row, ARGUMENTS, (Cell){.list = list_arguments(table, signature)});
  row_set(row, CATEGORIES, (Cell){.list = list_categories(table, binary, survey_graph(survey, candidate))});
  row_set(row, RULES, (Cell){.list = list_verdicts(table, candidate)});
}

void function_rows_add(Table *table, Survey *survey, Candidate *candidate, RowParts parts) {
  const Function *function = candidate->function;
  const Names *names = binary_function_names(survey->binary, function);
  const Facts *facts = survey_facts(survey, candidate);
  Row *row = table_add_row(table);
  row_set_number(row, SELECTED, candidate->selected);
  row_set_number(row, INSTRUCTIONS, facts->instructions);
  row_set_number(row, BLOCKS, facts->blocks);
  row_set_number(row, LOOPS, facts->loops);
  row_set_text(row, NAME, names->name);
  row_set_text(row, LABEL, survey_label(survey, candidate));
  row_set_text(row, REASON, candidate->reason);
  row_set_text(row, FULL_NAME, names->full_name);
  row_set_text(row, SYMBOL, names->symbol);
  row_set_text(row, MODULE, binary_name(survey->binary));
  row_set_number(row, ADDRESS, function->address);
  row_set_number(row, SIZE, facts->size);
  row_set_number(row, OUTER_LOOPS, facts->outer_loops);
  row_set_text(row, LINKAGE, linkage_names[function->linkage]);
  row_set_text(row, VISIBILITY, visibility_names[function->visibility]);
  if (parts.details) add_details(table, row, survey, candidate);
  if (parts.disassembly)
    row_set(row, DISASSEMBLY, (Cell){.list = list_code(table, survey->binary, survey_graph(survey, candidate))});
}
