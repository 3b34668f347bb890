// The views of single calls: those of allocators that --trace kept, and the frees of blocks that were not live.
#include <inttypes.h>
#include <stdio.h>

#include "profile/heap.h"
#include "views/heap/views.h"
#include "views/views.h"

enum { ARGUMENT_NAME, ARGUMENT_VALUE, ARGUMENT_SHOWN };
static const Column argument_columns[] = {
    [ARGUMENT_NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [ARGUMENT_VALUE] = {.key = "value", .type = COLUMN_NUMBER, .traits = COLUMN_DETAIL},
    [ARGUMENT_SHOWN] = {.key = "shown", .type = COLUMN_TEXT},
};

enum { TIME, RESULT, NAME, ARGUMENTS, PLACE, THREAD = PLACE + PLACE_COLUMN_COUNT, PROCESS, BYTES };
static const Column call_columns[] = {
    [TIME] = {.key = "time_ns", .type = COLUMN_NUMBER, .traits = COLUMN_MOMENT},
    [RESULT] = {.key = "result", .type = COLUMN_ADDRESS},
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [ARGUMENTS] = {"args", COLUMN_LIST, COLUMN_KEYED, argument_columns,
                   .item_column_count = COUNT_OF(argument_columns)},
    [PLACE] = PLACE_COLUMNS,
    [THREAD] = {.key = "tid", .type = COLUMN_NUMBER},
    [PROCESS] = {.key = "pid", .type = COLUMN_NUMBER, .traits = COLUMN_DETAIL},
    [BYTES] = {.key = "bytes", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
};

static const List *list_arguments(const HeapCall *call, Table *table) {
  List *list =
      table_new_list(table, &call_columns[ARGUMENTS], (size_t)__builtin_popcount(call->roles % (1 << HEAP_ROLES)));
  Row **item = list->rows;
  for (HeapRole role = 0; role < HEAP_ROLES; role++) {
    if (!(call->roles >> role & 1)) continue;
    char shown[40];
    (void)snprintf(shown, sizeof shown, role <= HEAP_OUT ? "0x%" PRIx64 : "%" PRIu64, call->arguments[role]);
    row_set_text(*item, ARGUMENT_NAME, heap_role_names[role]);
    row_set_number(*item, ARGUMENT_VALUE, call->arguments[role]);
    row_set_text(*item++, ARGUMENT_SHOWN, arena_string(&table->arena, shown));
  }
  return list;
}

static void add_call(HeapReport *report, const ProfileScope *scope, const HeapCall *call) {
  Row *row = view_add_row(report->table, call->time_ns);
  if (call->roles >> HEAP_SIZE & 1) row_set_number(row, RESULT, call->result);
  row_set_text(row, NAME, places_callee(&report->places, call->node));
  row_set(row, ARGUMENTS, (Cell){.list = list_arguments(call, report->table)});
  places_set(&report->places, row, PLACE, call->node);
  row_set_number(row, THREAD, report->profile->threads.items[scope->thread].tid);
  row_set_number(row, PROCESS, report->profile->processes.items[scope->process].pid);
  row_set_number(row, BYTES, heap_call_bytes(call));
}

// Only the first calls of each trace can be among the first of all.
static void add_trace(HeapReport *report, const ProfileTrace *trace) {
  RowLimit limit = report->options->limit;
  size_t room = limit.top && !limit.sort ? limit.top : SIZE_MAX;
  HeapCall call = {0};
  for (Unpacker calls = unpack(trace->calls); heap_call_unpack(&calls, &call);) {
    if (!report->selection.nodes[call.node]) continue;
    report->table->rows_left_out += !room;
    if (!room) continue;
    room--;
    add_call(report, &report->profile->scopes.items[trace->scope], &call);
  }
}

static void add_calls(HeapReport *report) {
  const Profile *profile = report->profile;
  Table *table = report->table;
  VECTOR_EACH(trace, &profile->heap_traces) {
    if (report->selection.scopes[trace->scope]) add_trace(report, trace);
  }
  table_sort(table, TIME);
  table->whole = profile->heap_traces.count;
  if (!profile->heap_traces.count && profile->heap_sites.count)
    table_note(table, "no calls were kept; record with --heap --trace");
  if (!table->rows.count && !table->notes.count)
    view_explain_emptiness("calls of allocators", &report->options->filter, table);
}

const HeapView heap_call_view = {.name = "call", VIEW_COLUMNS(call_columns), .add_rows = add_calls};

enum {
  BAD_COUNT,
  BAD_KIND,
  BAD_PLACE,
  BAD_ORIGIN = BAD_PLACE + PLACE_COLUMN_COUNT,
  BAD_ADDRESS,
  BAD_THREAD,
  BAD_ORIGIN_PATH,
  BAD_ORIGIN_FRAMES,
  BAD_CALLERS
};
static const Column bad_free_columns[] = {
    [BAD_COUNT] = {.key = "count", .type = COLUMN_COUNT},
    [BAD_KIND] = {.key = "kind", .type = COLUMN_TEXT},
    [BAD_PLACE] = PLACE_COLUMNS,
    [BAD_ORIGIN] = {.key = "allocated_at", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [BAD_ADDRESS] = {.key = "address", .type = COLUMN_ADDRESS},
    [BAD_THREAD] = {.key = "tid", .type = COLUMN_NUMBER},
    [BAD_ORIGIN_PATH] = {"other_path", COLUMN_LIST, COLUMN_DETAIL, path_item_columns,
                         .item_column_count = COUNT_OF(path_item_columns)},
    [BAD_ORIGIN_FRAMES] = {"other_frames", COLUMN_LIST, COLUMN_DETAIL, frame_item_columns,
                           COUNT_OF(frame_item_columns)},
    [BAD_CALLERS] = CALLERS_COLUMN,
};

static void add_bad_free(HeapReport *report, const ProfileBadFree *bad) {
  const Profile *profile = report->profile;
  Row *row = view_add_row(report->table, bad->count);
  row_set_text(row, BAD_KIND, bad->kind == BAD_FREE_DOUBLE ? "double" : "wild");
  places_set(&report->places, row, BAD_PLACE, bad->node);
  row_set_number(row, BAD_ADDRESS, bad->address);
  row_set_number(row, BAD_THREAD, profile->threads.items[profile->scopes.items[bad->scope].thread].tid);
  if (!bad->allocation_node) return;
  row_set_text(row, BAD_ORIGIN, places_site(&report->places, bad->allocation_node));
  frame_lists_set(row, BAD_ORIGIN_PATH, path_lister_get(&report->places.lister, bad->allocation_node));
}

static void add_bad_frees(HeapReport *report) {
  Table *table = report->table;
  VECTOR_EACH(bad, &report->profile->bad_frees) {
    if (report->selection.scopes[bad->scope] && report->selection.nodes[bad->node]) add_bad_free(report, bad);
  }
  table_sort(table, BAD_COUNT);
  table->whole = report->profile->bad_frees.count;
  if (!table->rows.count && !table->notes.count)
    view_explain_emptiness("double or wild frees", &report->options->filter, table);
}

const HeapView heap_bad_free_view = {
    .name = "bad-free", VIEW_COLUMNS(bad_free_columns), .last_is_for_text = true, .add_rows = add_bad_frees};
