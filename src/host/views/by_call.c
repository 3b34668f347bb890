// The views by timed function and by kept call.
#include "query/arguments.h"
#include "query/times.h"
#include "views/views.h"

enum {
  TIMED_CALLS = TIME_TOTAL_COLUMN_COUNT,
  TIMED_NAME,
  TIMED_SPREAD,
  TIMED_FULL_NAME = TIMED_SPREAD + TIME_SPREAD_COLUMN_COUNT,
  TIMED_MODULE,
  TIMED_LABEL
};
static const Column time_columns[] = {
    TIME_TOTAL_COLUMNS,
    [TIMED_CALLS] = {.key = "calls", .type = COLUMN_COUNT},
    [TIMED_NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [TIMED_SPREAD] = TIME_SPREAD_COLUMNS(0),
    [TIMED_FULL_NAME] = {.key = "full_name", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [TIMED_MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [TIMED_LABEL] = LABEL_COLUMN,
};

static void add_timed_functions(const Profile *profile, const Selection *selection, const ReportOptions *options,
                                Table *table) {
  (void)options;
  TimeSums sums = times_sum(profile, selection, TIMER_FUNCTION);
  VECTOR_EACH(sum, &sums.all) {
    const ProfileFunction *function = &profile->functions.items[sum->function];
    Row *row = table_add_row(table);
    times_set_totals(row, 0, sum);
    times_set_spread(row, TIMED_SPREAD, sum);
    row_set_number(row, TIMED_CALLS, sum->count);
    row_set_text(row, TIMED_NAME, function->names.name);
    row_set_text(row, TIMED_FULL_NAME, function->names.full_name);
    row_set_text(row, TIMED_LABEL, function->label);
    row_set_text(row, TIMED_MODULE, profile->modules.items[function->module].name);
  }
  times_free_sums(&sums);
  if (!profile->timers.count)
    table_note(table, "no function was timed; record with --time, and select one that runs");
  else if (!table->rows.count)
    table_note(table, "no timed function is left after the filters");
}

const View time_view = {.name = "time", VIEW_COLUMNS(time_columns), .add_rows = add_timed_functions};

enum { ARGUMENT_NAME, ARGUMENT_VALUE, ARGUMENT_SHOWN };
static const Column argument_columns[] = {
    [ARGUMENT_NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [ARGUMENT_VALUE] = {.key = "value", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL | COLUMN_LITERAL},
    [ARGUMENT_SHOWN] = {.key = "shown", .type = COLUMN_TEXT},
};

enum {
  START,
  TIME,
  SELF_TIME,
  INSTRUCTIONS,
  NAME,
  ARGUMENTS,
  THREAD,
  PROCESS,
  DEPTH,
  ELAPSED,
  RETURNED,
  MODULE,
  LABEL
};
static const Column call_columns[] = {
    [START] = {.key = "start_ns", .type = COLUMN_NUMBER, .traits = COLUMN_MOMENT},
    [TIME] = {.key = "time_ns", .type = COLUMN_COUNT},
    [SELF_TIME] = {.key = "self_time_ns", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [INSTRUCTIONS] = {.key = "instructions", .type = COLUMN_COUNT},
    [NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [ARGUMENTS] = {"args", COLUMN_LIST, COLUMN_KEYED, argument_columns,
                   .item_column_count = COUNT_OF(argument_columns)},
    [THREAD] = {.key = "tid", .type = COLUMN_NUMBER},
    [PROCESS] = {.key = "pid", .type = COLUMN_NUMBER, .traits = COLUMN_DETAIL},
    [DEPTH] = {.key = "depth", .type = COLUMN_NUMBER},
    [ELAPSED] = {.key = "elapsed_ns", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [RETURNED] = {.key = "returned", .type = COLUMN_FLAG, .traits = COLUMN_DETAIL},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [LABEL] = LABEL_COLUMN,
};

static void set_argument(Row *item, const Profile *profile, const ProfileParameter *parameter, const uint64_t *bits,
                         Arena *arena) {
  Spelling literal = bits ? argument_as_json(parameter, *bits) : (Spelling){"null"};
  Spelling readable = bits ? argument_for_people(parameter, *bits) : (Spelling){"?"};
  const char *shown = bits ? profile_enumerator(profile, parameter, *bits) : NULL;
  if (!shown) shown = readable.text;
  char *text = arena_allocate(arena, strlen(parameter->name) + strlen(shown) + sizeof "=");
  stpcpy(stpcpy(stpcpy(text, parameter->name), "="), shown);
  row_set_text(item, ARGUMENT_NAME, parameter->name);
  row_set_text(item, ARGUMENT_VALUE, arena_string(arena, literal.text));
  row_set_text(item, ARGUMENT_SHOWN, text);
}

static const List *list_arguments(const Profile *profile, const ProfileCall *call, Table *table) {
  size_t count;
  const ProfileParameter *parameters = profile_parameters(profile, call->function, &count);
  List *list = table_new_list(table, &call_columns[ARGUMENTS], count);
  for (size_t i = 0; i < count; i++)
    set_argument(list->rows[i], profile, &parameters[i], call->known >> i & 1 ? &call->values[i] : NULL, &table->arena);
  return list;
}

static Row *add_call(const Profile *profile, const ProfileScope *scope, const ProfileCall *call, bool has_instructions,
                     Table *table) {
  const ProfileFunction *function = &profile->functions.items[call->function];
  Row *row = view_add_row(table, call->start_ns);
  row_set_number(row, TIME, call->time_ns);
  row_set_number(row, SELF_TIME, call->self_time_ns);
  if (has_instructions) row_set_number(row, INSTRUCTIONS, call->instructions);
  row_set_text(row, NAME, function->names.name);
  row_set_text(row, LABEL, function->label);
  row_set_number(row, THREAD, profile->threads.items[scope->thread].tid);
  row_set_number(row, PROCESS, profile->processes.items[scope->process].pid);
  row_set_number(row, DEPTH, call->depth);
  row_set_number(row, ELAPSED, call->elapsed_ns);
  row_set_number(row, RETURNED, call->returned);
  row_set_text(row, MODULE, profile->modules.items[function->module].name);
  return row;
}

static void add_calls(const Profile *profile, const Selection *selection, const ReportOptions *options, Table *table) {
  (void)options;
  bool has_instructions = profile_counts_instructions(profile);
  bool has_arguments = profile->plan.args;
  VECTOR_EACH(trace, &profile->traces) {
    for (CallReader reader = calls_read(trace); selection->scopes[trace->scope] && calls_next(&reader);) {
      if (!selection->functions[reader.call.function]) continue;
      Row *row = add_call(profile, &profile->scopes.items[trace->scope], &reader.call, has_instructions, table);
      if (has_arguments) row_set(row, ARGUMENTS, (Cell){.list = list_arguments(profile, &reader.call, table)});
    }
  }
  if (!has_arguments && !profile->plan.trace)
    table_note(table, "no calls were kept; record with --trace, or with --args for their arguments too");
  else if (!profile->traces.count && profile->heap_traces.count && !profile->plan.time)
    table_note(table, "only the calls of allocators were kept; see `census heap --by call`, or record with --time too");
  else if (!profile->traces.count)
    table_note(table, "no calls were kept, because no selected function ran; `census functions` shows the selection");
  else if (!table->rows.count)
    table_note(table, "no kept call is left after the filters");
}

const View call_view = {.name = "call", VIEW_COLUMNS(call_columns), .add_rows = add_calls};
