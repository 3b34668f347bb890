// A function is shown in the order of its code, with a source line wherever that changes. A file is shown in the order
// of its lines, each with all its code.
#include "views/annotate.h"

#include <string.h>

#include "base/map.h"
#include "profile/runtimes.h"
#include "profile/twins.h"
#include "query/code.h"
#include "query/cycles/explain.h"
#include "query/cycles/metrics.h"
#include "query/inlined/parts.h"
#include "query/line_counts.h"
#include "query/script_calls.h"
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
    [ANNOTATE_INLINED_INSTRUCTIONS] = {.key = "inlined_instructions", .type = COLUMN_COUNT},
    [ANNOTATE_INLINED_INTO] = {.key = "inlined_into", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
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
  ScriptCalls script_calls;
  Map places;               // by the address of an instruction's bytes: where its costs begin in `values`
  VECTOR(uint64_t) values;  // the first are zeros
  Listing listing;
  LineCounts counts;
  SourceText *texts;  // by file; `path` is NULL until it is read
  SourceTroubles troubles;
  VECTOR(Entry) entries;
  uint32_t inlined;           // the name of the inlined function that is being shown, or PROFILE_NONE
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

// A line's own cost is the one that `report --by line` gives it. That of the rest of its code is shown apart.
static void add_costs_at(Annotator *annotator, Row *row, const Entry *entry) {
  const ListedInstruction *instruction = &entry->instruction;
  const uint64_t *values = annotator->values.items + map_get(&annotator->places, (uintptr_t)instruction->bytes);
  for (size_t i = 0; i < annotator->query.shown; i++) {
    ProfileLine own = instruction->line ? *instruction->line : (ProfileLine){0};
    if (values[i] && metric_is_of_calls(&annotator->query.metrics.items[i]))
      own = query_line_of_call(&annotator->query, instruction->function, instruction->address);
    bool is_own = own.file == entry->file && own.line == entry->line;
    add_to(row, annotator->columns.own[i], is_own ? values[i] : 0);
    if (!is_own && values[i]) add_to(row, annotator->columns.inclusive[i], values[i]);
  }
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

static bool is_inside(const Profile *profile, uint32_t innermost, uint32_t name) {
  INLINED_CALLS_OUTWARDS(call, profile, innermost) if (profile->inlines.items[call].callee == name) return true;
  return false;
}

static bool is_shown(const Annotator *annotator, const ListedInstruction *instruction) {
  const Selection *selection = &annotator->query.selection;
  uint32_t call = instruction->line ? instruction->line->inlined : PROFILE_NONE;
  return (instruction->executions || !annotator->listing.blocks.items[instruction->block].is_padding) &&
         (!selection->split || selection_has_call(selection, instruction->function, call)) &&
         (annotator->inlined == PROFILE_NONE || is_inside(annotator->profile, call, annotator->inlined));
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
    if (!is_shown(annotator, instruction)) continue;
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
  Map shown = {0};
  VECTOR_EACH(instruction, &annotator->listing.instructions) {
    if (!instruction->line || !is_shown(annotator, instruction)) continue;
    Entry entry = {instruction->line->file, instruction->line->line, 0, annotator->entries.count, *instruction};
    for (uint32_t inlined = instruction->line->inlined; !files[entry.file] && inlined != PROFILE_NONE;) {
      const ProfileInline *call = &annotator->profile->inlines.items[inlined];
      inlined = call->caller;
      if (call->file == PROFILE_NONE || !call->line) continue;
      entry.file = call->file;
      entry.line = call->line;
    }
    if (files[entry.file]) VECTOR_PUSH(&annotator->entries, entry);
    map_put(&shown, (uint64_t)entry.file << 32 | entry.line, 1);
  }
  bool is_whole = annotator->inlined == PROFILE_NONE && !annotator->query.selection.split;
  VECTOR_EACH(line, &annotator->counts.lines) {
    if (files[line->file] && (is_whole || map_get(&shown, (uint64_t)line->file << 32 | line->line)))
      VECTOR_PUSH(&annotator->entries, (Entry){line->file, line->line, .executions = line->executions});
  }
  map_free(&shown);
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
    add_costs_at(annotator, source, entry);
    if (!function_is_twin(annotator->profile, entry->instruction.function)) add_costs_at(annotator, heading, entry);
    if (entry->instruction.length && !annotator->options->source_only)
      add_instruction(annotator, &entry->instruction, file, entry->line);
  }
  if (heading) add_context(annotator, file, line, UINT32_MAX);
  return entry;
}

static void load_block(Annotator *annotator, uint32_t block) {
  CodeCosts *costs = &annotator->costs;
  for (InstructionReader reader = code_read_block(costs, block); code_next_instruction(&reader);) {
    script_calls_add(&annotator->script_calls, &annotator->query, block, reader.address, costs->values);
    map_put(&annotator->places, (uintptr_t)reader.bytes, annotator->values.count);
    for (size_t i = 0; i < costs->metric_count; i++) VECTOR_PUSH(&annotator->values, costs->values[i]);
  }
}

static void load(Annotator *annotator, uint32_t function) {
  for (uint32_t part = function; part != PROFILE_NONE; part = annotator->listing.next_part[part]) {
    const ProfileFunction *code = &annotator->profile->functions.items[twins_holder(annotator->profile, part)];
    for (uint32_t block = code->first_block; block < code->first_block + code->block_count; block++)
      if (code_costs_of_block(&annotator->costs, block)) load_block(annotator, block);
  }
  if (twins_share(annotator->profile, function)) view_note_twins(annotator->table);
  listing_load(&annotator->listing, function);
  line_counts_make(&annotator->listing, &annotator->counts);
  if (annotator->script_calls.values.count && runtime_of_function(&annotator->profile->functions.items[function]))
    table_note(annotator->table, "the costs of your scripts include the runtime's work for them, as with --own-code");
}

// Instances of one template have the same lines.
static bool repeats_twin(const Profile *profile, uint32_t index) {
  const ProfileFunction *functions = profile->functions.items;
  for (uint32_t i = index + 1, last = twins_holder(profile, index); i <= last; i++)
    if (functions[i].file == functions[index].file && functions[i].line == functions[index].line) return true;
  return false;
}

static void add_files(Annotator *annotator, const bool *functions, const bool *files) {
  for (uint32_t i = 0; i < annotator->profile->functions.count; i++) {
    if (!functions[i] || repeats_twin(annotator->profile, i)) continue;
    load(annotator, i);
    gather(annotator, files);
  }
  VECTOR_SORT(&annotator->entries, compare_entries);
  for (const Entry *entry = annotator->entries.items;
       (size_t)(entry - annotator->entries.items) < annotator->entries.count;)
    entry = add_in_line_order(annotator, entry, 1, add_row(annotator, "file", entry->file, 0));
}

// A function, or the copies of an inlined one in it.
typedef struct {
  uint32_t function;
  uint32_t inlined;  // a name, or PROFILE_NONE
  uint32_t file;
  uint64_t cost;
  bool is_done;
} Section;

typedef VECTOR(Section) Sections;

static void load_section(Annotator *annotator, Section *section, Row *heading) {
  section->is_done = true;
  annotator->inlined = section->inlined;
  load(annotator, section->function);
  VECTOR_EACH(instruction, &annotator->listing.instructions)
  if (section->inlined == PROFILE_NONE || is_shown(annotator, instruction)) add_costs(annotator, heading, instruction);
}

// Takes in the later sections of the same inlined function.
static void add_section_source(Annotator *annotator, Section *first, Section *end, Row *heading) {
  bool *files = memory_zeroed(annotator->profile->files.count, sizeof *files);
  files[first->file] = true;
  annotator->entries.count = 0;
  gather(annotator, files);
  for (Section *section = first + 1; first->inlined != PROFILE_NONE && section < end; section++) {
    if (section->inlined != first->inlined || section->file != first->file) continue;
    load_section(annotator, section, heading);
    gather(annotator, files);
    row_set_text(heading, ANNOTATE_INLINED_INTO, "several functions");
  }
  VECTOR_SORT(&annotator->entries, compare_entries);
  if (annotator->entries.count)
    add_in_line_order(annotator, annotator->entries.items,
                      first->inlined == PROFILE_NONE ? annotator->profile->functions.items[first->function].line
                                                     : annotator->entries.items->line,
                      NULL);
  free(files);
}

static void add_section(Annotator *annotator, Section *section, Section *end) {
  const Profile *profile = annotator->profile;
  const ProfileFunction *function = &profile->functions.items[section->function];
  bool is_inlined = section->inlined != PROFILE_NONE, is_script = runtime_of_function(function);
  Row *heading = add_row(annotator, "function", section->file, is_inlined ? 0 : function->line);
  load_section(annotator, section, heading);
  row_set_text(heading, ANNOTATE_FUNCTION,
               (is_inlined ? &profile->inline_names.items[section->inlined] : &function->names)->name);
  row_set_text(heading, ANNOTATE_MODULE, profile->modules.items[function->module].name);
  if (is_inlined)
    row_set_text(heading, ANNOTATE_INLINED_INTO, function->names.name);
  else
    row_set_number(heading, ANNOTATE_EXECUTIONS, is_script ? function->calls : annotator->counts.entries);
  if (!annotator->counts.lines.count && is_script)
    table_note(annotator->table, "its runtime gives no line for %s, so no source is shown", function->names.name);
  else if (!annotator->counts.lines.count && !annotator->without_lines)
    annotator->without_lines = function->names.name;
  if (annotator->options->source_only && annotator->counts.lines.count && section->file != PROFILE_NONE)
    add_section_source(annotator, section, end, heading);
  else
    add_in_code_order(annotator, function);
}

// A function that is shown whole has its inlined code in it already.
static void find_inlined_sections(Annotator *annotator, const CodeChoice *choice, Sections *sections) {
  const Profile *profile = annotator->profile;
  uint64_t *costs = inlined_by_copy(&annotator->query, annotator->query.metrics.items, NULL);
  uint32_t *files = inlined_call_files(profile);
  Map numbers = {0};
  VECTOR_EACH(copy, &annotator->query.copies.all) {
    uint32_t holder =
        listing_is_part(profile, copy->function) ? profile->functions.items[copy->function].parent : copy->function;
    if (choice->functions[holder] || !selection_has_call(&annotator->query.selection, copy->function, copy->call))
      continue;
    uint32_t outermost = PROFILE_NONE;
    INLINED_CALLS_OUTWARDS(call, profile, copy->call)
    if (choice->inlined[profile->inlines.items[call].callee]) outermost = call;
    if (outermost == PROFILE_NONE) continue;
    uint32_t name = profile->inlines.items[outermost].callee;
    uint64_t key = (uint64_t)holder << 32 | name;
    if (!map_get(&numbers, key)) {
      VECTOR_PUSH(sections, (Section){holder, name, .file = files[outermost]});
      map_put(&numbers, key, sections->count);
    }
    sections->items[map_get(&numbers, key) - 1].cost += costs[copy - annotator->query.copies.all.items];
  }
  map_free(&numbers);
  free(files);
  free(costs);
}

static int compare_sections(const void *left_item, const void *right_item) {
  const Section *left = left_item, *right = right_item;
  if (left->cost != right->cost) return left->cost > right->cost ? -1 : 1;
  if (left->function != right->function) return left->function < right->function ? -1 : 1;
  return (left->inlined > right->inlined) - (left->inlined < right->inlined);
}

static void add_functions(Annotator *annotator, const CodeChoice *choice, const bool *functions) {
  const Profile *profile = annotator->profile;
  uint64_t *costs = query_by_function(&annotator->query, annotator->query.metrics.items, (Grouping){0}, false).own;
  Sections sections = {0};
  VECTOR_RESERVE(&sections, 1);
  for (uint32_t i = 0; i < profile->functions.count; i++)
    if (functions[i])
      VECTOR_PUSH(&sections, (Section){i, PROFILE_NONE, profile->functions.items[i].file, .cost = costs[i]});
  if (choice->inlined) find_inlined_sections(annotator, choice, &sections);
  VECTOR_SORT(&sections, compare_sections);
  VECTOR_EACH(section, &sections)
  if (!section->is_done) add_section(annotator, section, sections.items + sections.count);
  VECTOR_FREE(&sections);
  free(costs);
}

// Each metric has a second column, which in other views is for its inclusive cost.
static void name_inlined_columns(Annotator *annotator) {
  Table *table = annotator->table;
  Column *all = (Column *)table->columns;
  for (size_t i = 0; annotator->query.is_named && i < annotator->query.shown; i++) {
    for (size_t j = 0; j < table->column_count; j++)
      if (annotator->columns.sources[j] == annotator->columns.inclusive[i]) all[j].key = "";
    all[annotator->columns.inclusive[i]].key =
        arena_format(&table->arena, "inlined_%s", metric_key(&annotator->query.metrics.items[i], &table->arena));
  }
}

static void annotate(Annotator *annotator, const CodeChoice *choice) {
  const Profile *profile = annotator->profile;
  Query *query = &annotator->query;
  annotator->listing = listing_new(profile, &query->selection);
  annotator->costs = code_costs_new(query, query->metrics.items, query->metrics.count);
  annotator->script_calls = script_calls_find(query);
  annotator->texts = memory_zeroed(profile->files.count, sizeof(SourceText));
  for (size_t i = 0; i < query->metrics.count; i++) VECTOR_PUSH(&annotator->values, 0);
  bool *functions = memory_zeroed(profile->functions.count, sizeof *functions);
  for (size_t i = 0; i < profile->functions.count; i++)
    functions[i] = selection_touches(&query->selection, (uint32_t)i) && choice->functions[i];
  if (choice->files)
    add_files(annotator, functions, choice->files);
  else
    add_functions(annotator, choice, functions);
  cycles_explain(&annotator->query, functions);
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
  script_calls_free(&annotator->script_calls);
  code_costs_free(&annotator->costs);
  listing_free(&annotator->listing);
}

bool annotate_make(const Profile *profile, const CodeChoice *choice, const AnnotateOptions *options, Table *table,
                   Error *err) {
  *table = table_new(columns, COUNT_OF(columns), profile->run.instructions);
  Filter filter = cycles_prefer(profile, options->filter);
  filter.with_unrun_code = true;
  Annotator annotator = {profile, options, .table = table, .inlined = PROFILE_NONE};
  bool done = query_open(profile, &filter, QUERY_OF_CODE, table, &annotator.query, err) &&
              cost_columns_begin(&annotator.columns, &annotator.query, table, ANNOTATE_INSTRUCTIONS,
                                 ANNOTATE_INLINED_INSTRUCTIONS, err);
  if (done) name_inlined_columns(&annotator);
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
