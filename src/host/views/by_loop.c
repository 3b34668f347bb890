// The view by loop: what each loop's instructions were, and where it is in the source.
#include <sys/param.h>

#include "query/code.h"
#include "query/loops/loops.h"
#include "query/times.h"
#include "views/views.h"

enum {
  ENTRIES = 1,
  ITERATIONS,
  TIMES,
  VECTOR_BITS = TIMES + TIME_TOTAL_COLUMN_COUNT,
  DEPTH,
  FUNCTION,
  SOURCE_FILE,
  SOURCE_LINE,
  FIRST_LINE,
  LAST_LINE,
  INLINED,
  MODULE,
  ADDRESS,
  PARENT,
  INNERMOST,
  SELF_INSTRUCTIONS,
  VECTOR_INSTRUCTIONS,
  FLOPS,
  HEAD_EXECUTIONS,
  ESTIMATED,
  TIME_SPREAD
};
static const Column columns[] = {
    INSTRUCTIONS_COLUMN,
    [ENTRIES] = {.key = "entries", .type = COLUMN_COUNT},
    [ITERATIONS] = {.key = "iterations", .type = COLUMN_COUNT},
    [TIMES] = TIME_TOTAL_COLUMNS,
    [VECTOR_BITS] = {.key = "vector_bits", .type = COLUMN_NUMBER},
    [DEPTH] = {.key = "depth", .type = COLUMN_NUMBER},
    [FUNCTION] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH | COLUMN_LOCATES},
    [SOURCE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [FIRST_LINE] = {.key = "first_line", .type = COLUMN_NUMBER, .traits = COLUMN_DETAIL},
    [LAST_LINE] = {.key = "last_line", .type = COLUMN_NUMBER},
    [INLINED] = {.key = "inlined", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [ADDRESS] = {.key = "address", .type = COLUMN_ADDRESS},
    [PARENT] = {.key = "parent", .type = COLUMN_ADDRESS, .traits = COLUMN_DETAIL},
    [INNERMOST] = {.key = "innermost", .type = COLUMN_FLAG, .traits = COLUMN_DETAIL},
    [SELF_INSTRUCTIONS] = {.key = "self_instructions", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [VECTOR_INSTRUCTIONS] = {.key = "vector_instructions", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [FLOPS] = {.key = "flops", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL | COLUMN_OF_METRIC},
    [HEAD_EXECUTIONS] = {.key = "head_executions", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [ESTIMATED] = {.key = "estimated", .type = COLUMN_FLAG, .traits = COLUMN_DETAIL},
    [TIME_SPREAD] = TIME_SPREAD_COLUMNS(COLUMN_DETAIL),
};

enum { VECTOR_WIDTHS = 3, NARROWEST_BITS = 128, NOTEWORTHY_FRACTION = 20 };

// All but `self_instructions` take in the loops inside.
typedef struct {
  uint64_t costs[MAX_SHOWN_METRICS];
  uint64_t self_instructions, flops;
  uint64_t vector_instructions[VECTOR_WIDTHS];
  bool has_inner_loop;
  const ProfileLine *position;  // of its test
  uint32_t first_line, last_line;
  const TimeSum *time;
} Contents;

typedef struct {
  const Profile *profile;
  RunLoops loops;
  Contents *contents;  // for each loop
} Describer;

static const ProfileLine *position_in(const Profile *profile, uint32_t block, size_t offset) {
  const ProfileBlock *code = &profile->blocks.items[block];
  const ProfileLine *line = profile_line_at(profile, &profile->functions.items[code->function], code->address + offset);
  return line && line->line ? line : NULL;
}

static void locate(const Profile *profile, const RunLoop *loop, Contents *contents) {
  const ProfileBlock *test = &profile->blocks.items[loop->test];
  contents->position = position_in(profile, loop->test, test->is_conditional ? test->size - 1 : 0);
  if (!contents->position) contents->position = position_in(profile, loop->head, 0);
  if (contents->position) contents->first_line = contents->last_line = contents->position->line;
}

// Code that was inlined into the loop counts as the line of its call.
static void widen_range(const Profile *profile, Contents *contents, ProfileLine line) {
  if (!contents->position) return;
  while (line.inlined != contents->position->inlined && line.inlined != PROFILE_NONE) {
    const ProfileInline *call = &profile->inlines.items[line.inlined];
    line = (ProfileLine){.file = call->file, .line = call->line, .inlined = call->caller};
  }
  if (line.inlined != contents->position->inlined || line.file != contents->position->file || !line.line) return;
  contents->first_line = MIN(contents->first_line, line.line);
  contents->last_line = MAX(contents->last_line, line.line);
}

static void add_block(Describer *describer, const ClassifiedCode *classified, uint32_t block, uint64_t executions) {
  uint32_t loop = describer->loops.of_blocks[block];
  Contents *contents = &describer->contents[loop];
  ClassList list = classified_block(classified, block);
  contents->self_instructions += executions * list.count;
  const ProfileLine *previous = NULL;
  for (size_t i = 0, offset = 0; i < list.count; i++) {
    const InstructionClass *class = &classified->classes.items[list.items[i]];
    contents->flops += executions * class->flops;
    if (class->vector_bits)
      contents->vector_instructions[__builtin_ctz(class->vector_bits / NARROWEST_BITS)] += executions;
    const ProfileLine *line = position_in(describer->profile, block, offset);
    for (uint32_t around = loop; line && line != previous && around != PROFILE_NONE;
         around = describer->loops.all.items[around].parent)
      widen_range(describer->profile, &describer->contents[around], *line);
    previous = line;
    offset += class->length;
  }
}

static void add_inner_loops(Describer *describer) {
  for (size_t i = describer->loops.all.count; i--;) {
    Contents *inner = &describer->contents[i];
    uint32_t parent = describer->loops.all.items[i].parent;
    if (parent == PROFILE_NONE) continue;
    Contents *outer = &describer->contents[parent];
    outer->has_inner_loop = true;
    for (size_t metric = 0; metric < MAX_SHOWN_METRICS; metric++) outer->costs[metric] += inner->costs[metric];
    outer->flops += inner->flops;
    for (size_t width = 0; width < VECTOR_WIDTHS; width++)
      outer->vector_instructions[width] += inner->vector_instructions[width];
  }
}

// The binary's loops were timed. One that never went round is no loop here, and lies in another that took longer.
static void add_times(Describer *describer, const TimeSums *times) {
  const Profile *profile = describer->profile;
  VECTOR_EACH(sum, &times->all) {
    uint32_t block = profile_block_at(profile, &profile->functions.items[sum->function], sum->address);
    if (block == PROFILE_NONE || describer->loops.of_blocks[block] == PROFILE_NONE) continue;
    Contents *contents = &describer->contents[describer->loops.of_blocks[block]];
    if (!contents->time || sum->time_ns > contents->time->time_ns) contents->time = sum;
  }
}

// A width counts once it is used on half the iterations, so a vector instruction on a rare path hides no scalar loop.
static void set_vector_use(Row *row, const RunLoop *loop, const Contents *contents) {
  uint64_t at_least_as_wide = 0, bits = 0;
  for (size_t width = VECTOR_WIDTHS; width--;) {
    at_least_as_wide += contents->vector_instructions[width];
    if (!bits && at_least_as_wide && 2 * at_least_as_wide >= loop->iterations) bits = (uint64_t)NARROWEST_BITS << width;
  }
  row_set_number(row, VECTOR_BITS, bits);
  row_set_number(row, VECTOR_INSTRUCTIONS, at_least_as_wide);
}

static void set_source(Row *row, const Profile *profile, const Contents *contents) {
  const ProfileLine *position = contents->position;
  if (!position) return;
  row_set_position(row, SOURCE_FILE, profile, position->file, position->line);
  row_set_number(row, FIRST_LINE, contents->first_line);
  row_set_number(row, LAST_LINE, contents->last_line);
  if (position->inlined != PROFILE_NONE)
    row_set_text(row, INLINED, profile->inline_names.items[profile->inlines.items[position->inlined].callee].name);
}

static void add_row(const Describer *describer, const RunLoop *loop, const Contents *contents, Report *report) {
  const Profile *profile = describer->profile;
  const ProfileBlock *head = &profile->blocks.items[loop->head];
  const ProfileFunction *function = &profile->functions.items[head->function];
  Row *row = report_add_values(report, contents->costs);
  row_set_number(row, ENTRIES, loop->entries);
  row_set_number(row, ITERATIONS, loop->iterations);
  row_set_number(row, DEPTH, loop->depth);
  row_set_text(row, FUNCTION, function->names.name);
  row_set_text(row, MODULE, profile->modules.items[function->module].name);
  row_set_number(row, ADDRESS, head->address);
  if (loop->parent != PROFILE_NONE)
    row_set_number(row, PARENT, profile->blocks.items[describer->loops.all.items[loop->parent].head].address);
  row_set_number(row, INNERMOST, !contents->has_inner_loop);
  row_set_number(row, SELF_INSTRUCTIONS, contents->self_instructions);
  row_set_number(row, FLOPS, contents->flops);
  row_set_number(row, HEAD_EXECUTIONS, loop->head_executions);
  row_set_number(row, ESTIMATED, loop->is_estimated);
  times_set_totals(row, TIMES, contents->time);
  times_set_spread(row, TIME_SPREAD, contents->time);
  set_vector_use(row, loop, contents);
  set_source(row, profile, contents);
}

// Nearly every run has a slight one, in printf.
static void note_estimates(Table *table) {
  table_sort(table, 0);
  VECTOR_EACH(row, &table->rows) {
    if ((*row)->cells[0].number < table->rows.items[0]->cells[0].number / NOTEWORTHY_FRACTION) return;
    if (!(*row)->cells[ESTIMATED].number) continue;
    table_note(table,
               "the extent of some loops is estimated, as in %s: no table in a binary says where its indirect jumps or "
               "exceptions went; --json marks which",
               (*row)->cells[FUNCTION].text);
    return;
  }
}

static bool has_cost(const Contents *contents) {
  return memcmp(contents->costs, (uint64_t[MAX_SHOWN_METRICS]){0}, sizeof contents->costs) != 0;
}

static void add_blocks(Describer *describer, Query *query) {
  CodeCosts costs = code_costs_new(query, query->metrics.items, query->metrics.count);
  for (uint32_t i = 0; i < describer->profile->blocks.count; i++) {
    uint32_t loop = describer->loops.of_blocks[i];
    if (loop == PROFILE_NONE) continue;
    add_block(describer, query_classified_code(query), i, describer->loops.counts[i].executions);
    code_costs_of_any_block(&costs, i);
    for (size_t metric = 0; metric < query->shown; metric++)
      describer->contents[loop].costs[metric] += costs.values[metric];
  }
  code_costs_free(&costs);
}

static void add_loops(Report *report) {
  const Profile *profile = report->profile;
  const Selection *selection = &report->query.selection;
  Table *table = report->table;
  Describer describer = {profile, .loops = run_loops_find(profile, selection)};
  const RunLoop *loops = describer.loops.all.items;
  describer.contents = memory_zeroed(describer.loops.all.count, sizeof(Contents));
  for (size_t i = 0; i < describer.loops.all.count; i++) locate(profile, &loops[i], &describer.contents[i]);
  add_blocks(&describer, &report->query);
  add_inner_loops(&describer);
  TimeSums times = times_sum(profile, selection, TIMER_LOOP);
  add_times(&describer, &times);
  for (size_t i = 0; i < describer.loops.all.count; i++)
    if (has_cost(&describer.contents[i]) && selection_has_code(selection, profile->blocks.items[loops[i].head].function,
                                                               profile->blocks.items[loops[i].head].address))
      add_row(&describer, &loops[i], &describer.contents[i], report);
  note_estimates(table);
  if (!table->rows.count && !table->notes.count) table_note(table, "no loop ran in this code");
  times_free_sums(&times);
  free(describer.contents);
  run_loops_free(&describer.loops);
}

const View loop_view = {.name = "loop", VIEW_COLUMNS(columns), .kind = QUERY_OF_CODE, .add_costs = add_loops};
