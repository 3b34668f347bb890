// The view by system call.
#include "views/views.h"

enum { CALLS, NAME, NUMBER, ABI };
static const Column columns[] = {
    [CALLS] = {.key = "calls", .type = COLUMN_COUNT, .traits = COLUMN_SHARE},
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [NUMBER] = {.key = "number", .type = COLUMN_NUMBER, .traits = COLUMN_DETAIL},
    [ABI] = {.key = "abi", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
};

static void add_syscalls(const Profile *profile, const Selection *selection, const ReportOptions *options,
                         Table *table) {
  (void)options;
  uint64_t *counts = selection_tally_counts(profile, selection);
  table->whole = 0;
  for (size_t i = 0; i < profile->tallies.count; i++) {
    const ProfileTally *tally = &profile->tallies.items[i];
    if (tally->kind != TALLY_SYSCALL && tally->kind != TALLY_SYSCALL_32) continue;
    table->whole += tally->total;
    if (!counts[i]) continue;
    Row *row = view_add_row(table, counts[i]);
    row_set_text(row, NAME, tally->name);
    row_set_number(row, NUMBER, tally->subject);
    row_set_text(row, ABI, tally->kind == TALLY_SYSCALL ? "x86-64" : "i386");
  }
  free(counts);
}

const View syscall_view = {.name = "syscall",
                           VIEW_COLUMNS(columns),
                           .kind = QUERY_OF_SYSCALLS,
                           .metric = "syscalls",
                           .add_rows = add_syscalls};
