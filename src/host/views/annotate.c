// A function is shown in the order of its code, with a source line wherever that changes. A file is shown in the order
// of its lines, each with all its code.
#include "views/annotate.h"

#include <string.h>

#include "base/map.h"
#include "query/code.h"
#include "query/line_counts.h"
#include "query/ranking.h"
#include "views/views.h"
#include "x86/format.h"

enum { MAX_CONTEXT_LINES = 8 };

static const Column columns[] = {
    [ANNOTATE_KIND] = {.key = "kind", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [ANNOTATE_EXECUTIONS] = {.key = "executions", .type = COLUMN_COUNT},
    [ANNOTATE_INSTRUCTIONS] = INSTRUCTIONS_COLUMN,
    [ANNOTATE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [ANNOTATE_SOURCE] = {.key = "source", .type = COLUMN_TEXT},
    [ANNOTATE_ADDRESS] = {.key = "address", .type = COLUMN_ADDRESS},
    [ANNOTATE_DISASSEMBLY] = {.key = "disassembly", .type = COLUMN_TEXT},
    [ANNOTATE_TARGET] = {.key = "target", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [ANNOTATE_TAKEN] = {.key = "taken", .type = COLUMN_COUNT},
    [ANNOTATE_NOT_TAKEN] = {.key = "not_taken", .type = COLUMN_COUNT},
    [ANNOTATE_FUNCTION] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [ANNOTATE_MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [ANNOTATE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
};

// An instruction, or else a line's executions in one function, at the line where it is to be shown.
typedef struct {
  uint32_t file, line;
  uint64_t executions;
  size_t order;
  ListedInstruction instruction;  // its length is 0 for a line's executions
} Entry;

typedef struct {
  const Profile *profile;
  const AnnotateOptions *options;
  Table *table;
  Query query;
  CostColumns columns;
  CodeCosts costs;
  Map places;               // by the address of an instruction's bytes: where its costs begin in `values`
  VECTOR(uint64_t) values;  // the first are zeros
  Listing listing;
  LineCounts counts;
  SourceText *texts;  // by file; `path` is NULL until it is read
  SourceTroubles troubles;
  VECTOR(Entry) entries;
  const char *without_lines;  // a function that has none
} Annotator;

static const SourceText *text_of(Annotator *annotator, uint32_t file) {
  SourceText *text = &annotator->texts[file];
  if (text->path) return text;
  *text = source_text_read(&annotator->profile->files.items[file], &annotator->options->source_map);
  source_troubles_add(&annotator->troubles, text);
  return text;
}

static Row *add_row(Annotator *annotator, const char *kind, uint32_t file, uint32_t line) {
  Row *row = table_add_row(annotator->table);
  row_set_text(row, ANNOTATE_KIND, kind);
  row_set_text(row, ANNOTATE_FILE, profile_file_path(annotator->profile, file));
  if (line) row_set_number(row, ANNOTATE_LINE, line);
  return row;
}

static void add_to(Row *row, size_t column, uint64_t amount) {
  if (row) row_set_number(row, column, row->cells[column].number + amount);
}

static void add_costs(Annotator *annotator, Row *row, const ListedInstruction *instruction) {
  uint64_t place = map_get(&annotator->places, (uintptr_t)instruction->bytes);
  if (row) cost_columns_add(&annotator->columns, row, annotator->values.items + place);
}

static Row *add_source(Annotator *annotator, uint32_t file, uint32_t line) {
  Row *row = add_row(annotator, "source", file, line);
  const char *text = source_text_line(text_of(annotator, file), line);
  if (text) row_set_text(row, ANNOTATE_SOURCE, arena_string(&annotator->table->arena, text));
  return row;
}

// Lines without code, from `first` up to `end`.
static void add_context(Annotator *annotator, uint32_t file, uint32_t first, uint64_t end) {
  for (uint32_t line = first; line < end && source_text_line(text_of(annotator, file), line); line++)
    add_source(annotator, file, line);
}

static void add_instruction(Annotator *annotator, const ListedInstruction *instruction, uint32_t file, uint32_t line) {
  const Profile *profile = annotator->profile;
  Row *row = add_row(annotator, "instruction", file, line);
  InstructionText text;
  format_instruction(instruction->bytes, instruction->length, instruction->address, &text);
  row_set_number(row, ANNOTATE_EXECUTIONS, instruction->executions);
  if (annotator->query.is_named) add_costs(annotator, row, instruction);
  row_set_number(row, ANNOTATE_ADDRESS, instruction->address);
  row_set_text(row, ANNOTATE_DISASSEMBLY, arena_string(&annotator->table->arena, text.text));
  row_set_text(row, ANNOTATE_FUNCTION, profile->functions.items[instruction->function].names.name);
  const ProfileFunction *target = listing_target(profile, instruction);
  if (target) row_set_text(row, ANNOTATE_TARGET, target->names.name);
  if (!flow_is_conditional(instruction->flow)) return;
  row_set_number(row, ANNOTATE_TAKEN, instruction->taken);
  row_set_number(row, ANNOTATE_NOT_TAKEN, instruction->executions - instruction->taken);
}

static bool is_shown(const Listing *listing, const ListedInstruction *instruction) {
  return instruction->executions || !listing->blocks.items[instruction->block].is_padding;
}

// The lines just before one that is shown for the first time, as far as they have no code.
static void add_leading_context(Annotator *annotator, const ProfileFunction *function, const ProfileLine *line,
                                Map *shown) {
  uint64_t key = (uint64_t)line->file << 32 | line->line;
  if (line->file != function->file || line->inlined != PROFILE_NONE || map_get(shown, key)) return;
  map_put(shown, key, 1);
  uint32_t first = line->line;
  while (first > function->line && first > 1 && !line_counts_find(&annotator->counts, line->file, first - 1))
    if (line->line - --first > MAX_CONTEXT_LINES) return;
  add_context(annotator, line->file, first, line->line);
}

static void add_in_code_order(Annotator *annotator, const ProfileFunction *function) {
  Map shown = {0};
  const ProfileLine *last = NULL;
  Row *source = NULL;
  VECTOR_EACH(instruction, &annotator->listing.instructions) {
    if (!is_shown(&annotator->listing, instruction)) continue;
    const ProfileLine *line = instruction->line;
    if (!line) source = NULL;
    if (line && (!last || line->file != last->file || line->line != last->line)) {
      add_leading_context(annotator, function, line, &shown);
      source = add_source(annotator, line->file, line->line);
      const LineCount *count = line_counts_find(&annotator->counts, line->file, line->line);
      if (count) row_set_number(source, ANNOTATE_EXECUTIONS, count->executions);
    }
    last = line;
    add_costs(annotator, source, instruction);
    add_instruction(annotator, instruction, line ? line->file : PROFILE_NONE, line ? line->line : 0);
  }
  map_free(&shown);
}

// Code that was inlined from another file is shown at the line of its call.
static void gather(Annotator *annotator, const bool *files) {
  VECTOR_EACH(line, &annotator->counts.lines) {
    if (files[line->file])
      VECTOR_PUSH(&annotator->entries, (Entry){line->file, line->line, .executions = line->executions});
  }
  VECTOR_EACH(instruction, &annotator->listing.instructions) {
    if (!instruction->line || !is_shown(&annotator->listing, instruction)) continue;
    Entry entry = {instruction->line->file, instruction->line->line, 0, annotator->entries.count, *instruction};
    for (uint32_t inlined = instruction->line->inlined; !files[entry.file] && inlined != PROFILE_NONE;) {
      const ProfileInline *call = &annotator->profile->inlines.items[inlined];
      inlined = call->caller;
      if (call->file == PROFILE_NONE || !call->line) continue;
      entry.file = call->file;
      entry.line = call->line;
    }
    if (files[entry.file]) VECTOR_PUSH(&annotator->entries, entry);
  }
}

static int compare_entries(const void *left_item, const void *right_item) {
  const Entry *left = left_item, *right = right_item;
  if (left->file != right->file) return left->file < right->file ? -1 : 1;
  if (left->line != right->line) return left->line < right->line ? -1 : 1;
  return (left->order > right->order) - (left->order < right->order);
}

// Shows one file's entries, from `entry` on, and returns the first of the next file. `line` is the first to show.
static const Entry *add_in_line_order(Annotator *annotator, const Entry *entry, uint32_t line, Row *heading) {
  const Entry *end = annotator->entries.items + annotator->entries.count;
  uint32_t file = entry->file;
  for (Row *source = NULL; entry < end && entry->file == file; entry++) {
    if (!source || entry->line != entry[-1].line) {
      if (heading || entry->line - line <= MAX_CONTEXT_LINES) add_context(annotator, file, line, entry->line);
      source = add_source(annotator, file, entry->line);
      line = entry->line + 1;
    }
    add_to(source, ANNOTATE_EXECUTIONS, entry->executions);
    add_costs(annotator, source, &entry->instruction);
    add_costs(annotator, heading, &entry->instruction);
    if (entry->instruction.length && !annotator->options->source_only)
      add_instruction(annotator, &entry->instruction, file, entry->line);
  }
  if (heading) add_context(annotator, file, line, UINT32_MAX);
  return entry;
}

static void load_block(Annotator *annotator, uint32_t block) {
  CodeCosts *costs = &annotator->costs;
  for (InstructionReader reader = code_read_block(costs, block); code_next_instruction(&reader);) {
    map_put(&annotator->places, (uintptr_t)reader.bytes, annotator->values.count);
    for (size_t i = 0; i < costs->metric_count; i++) VECTOR_PUSH(&annotator->values, costs->values[i]);
  }
}

static void load(Annotator *annotator, uint32_t function) {
  for (uint32_t part = function; part != PROFILE_NONE; part = annotator->listing.next_part[part]) {
    const ProfileFunction *code = &annotator->profile->functions.items[part];
    for (uint32_t block = code->first_block; block < code->first_block + code->block_count; block++)
      if (code_costs_of_block(&annotator->costs, block)) load_block(annotator, block);
  }
  listing_load(&annotator->listing, function);
  line_counts_make(&annotator->listing, &annotator->counts);
}

static void add_files(Annotator *annotator, const bool *functions, const bool *files) {
  for (uint32_t i = 0; i < annotator->profile->functions.count; i++) {
    if (!functions[i]) continue;
    load(annotator, i);
    gather(annotator, files);
  }
  VECTOR_SORT(&annotator->entries, compare_entries);
  for (const Entry *entry = annotator->entries.items;
       (size_t)(entry - annotator->entries.items) < annotator->entries.count;)
    entry = add_in_line_order(annotator, entry, 1, add_row(annotator, "file", entry->file, 0));
}

static void add_function_source(Annotator *annotator, const ProfileFunction *function) {
  bool *files = memory_zeroed(annotator->profile->files.count, sizeof *files);
  files[function->file] = true;
  annotator->entries.count = 0;
  gather(annotator, files);
  VECTOR_SORT(&annotator->entries, compare_entries);
  if (annotator->entries.count) add_in_line_order(annotator, annotator->entries.items, function->line, NULL);
  free(files);
}

static void add_function(Annotator *annotator, uint32_t index) {
  const ProfileFunction *function = &annotator->profile->functions.items[index];
  load(annotator, index);
  Row *heading = add_row(annotator, "function", function->file, function->line);
  row_set_text(heading, ANNOTATE_FUNCTION, function->names.name);
  row_set_text(heading, ANNOTATE_MODULE, annotator->profile->modules.items[function->module].name);
  row_set_number(heading, ANNOTATE_EXECUTIONS, annotator->counts.entries);
  VECTOR_EACH(instruction, &annotator->listing.instructions)
  add_costs(annotator, heading, instruction);
  if (!annotator->counts.lines.count && !annotator->without_lines) annotator->without_lines = function->names.name;
  if (annotator->options->source_only && annotator->counts.lines.count && function->file != PROFILE_NONE)
    add_function_source(annotator, function);
  else
    add_in_code_order(annotator, function);
}

static void add_functions(Annotator *annotator, const bool *functions) {
  size_t count = annotator->profile->functions.count;
  uint64_t *costs = query_by_function(&annotator->query, annotator->query.metrics.items, (Grouping){0}, false).own;
  for (size_t i = 0; i < count; i++) costs[i] = functions[i] ? costs[i] + 1 : 0;
  uint32_t *order = rank_costs(costs, count, &count);
  for (size_t i = 0; i < count; i++) add_function(annotator, order[i]);
  free(order);
  free(costs);
}

static void annotate(Annotator *annotator, const CodeChoice *choice) {
  const Profile *profile = annotator->profile;
  Query *query = &annotator->query;
  annotator->listing = listing_new(profile, &query->selection);
  annotator->costs = code_costs_new(query, query->metrics.items, query->metrics.count);
  annotator->texts = memory_zeroed(profile->files.count, sizeof(SourceText));
  for (size_t i = 0; i < query->metrics.count; i++) VECTOR_PUSH(&annotator->values, 0);
  bool *functions = memory_zeroed(profile->functions.count, sizeof *functions);
  for (size_t i = 0; i < profile->functions.count; i++)
    functions[i] = query->selection.functions[i] && choice->functions[i];
  if (choice->files)
    add_files(annotator, functions, choice->files);
  else
    add_functions(annotator, functions);
  source_troubles_note(&annotator->troubles, "the text shown may not be what was compiled",
                       "only line numbers are shown", annotator->table);
  if (annotator->without_lines)
    table_note(annotator->table, "no line data for %s, so no source is shown; build with -g, or use `census symbolize`",
               annotator->without_lines);
  for (size_t i = 0; i < profile->files.count; i++) source_text_free(&annotator->texts[i]);
  free(annotator->texts);
  free(functions);
  map_free(&annotator->places);
  VECTOR_FREE(&annotator->values);
  VECTOR_FREE(&annotator->entries);
  line_counts_free(&annotator->counts);
  code_costs_free(&annotator->costs);
  listing_free(&annotator->listing);
}

bool annotate_make(const Profile *profile, const CodeChoice *choice, const AnnotateOptions *options, Table *table,
                   Error *err) {
  *table = table_new(columns, COUNT_OF(columns), profile->run.instructions);
  Filter filter = options->filter;
  filter.with_unrun_code = true;
  Annotator annotator = {profile, options, .table = table};
  bool done = query_open(profile, &filter, QUERY_OF_CODE, table, &annotator.query, err) &&
              cost_columns_begin(&annotator.columns, &annotator.query, table, ANNOTATE_INSTRUCTIONS, NO_COLUMN, err);
  if (done) annotate(&annotator, choice);
  annotator.columns.keeps_places = true;
  done = done && cost_columns_end(&annotator.columns, err);
  if (done && !table->rows.count)
    done =
        error_set(err, "%s", table->notes.count ? table->notes.items[0] : "none of its code is left after the filters");
  if (!done) table_free(table);
  query_free(&annotator.query);
  return done;
}
