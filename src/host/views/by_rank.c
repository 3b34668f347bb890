// The view by rank.
#include "query/ranks.h"
#include "views/spread.h"
#include "views/views.h"

enum { RANK = 1, NAME, HOST, SOURCE, PROCESSES, THREADS, EXIT_STATUS, COMPLETE, WALL_TIME };
static const Column rank_columns[] = {
    INSTRUCTIONS_COLUMN,
    [RANK] = {.key = "rank", .type = COLUMN_NUMBER},
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [HOST] = {.key = "host", .type = COLUMN_TEXT},
    [SOURCE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [PROCESSES] = {.key = "processes", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [THREADS] = {.key = "threads", .type = COLUMN_COUNT},
    [EXIT_STATUS] = {.key = "exit_status", .type = COLUMN_NUMBER},
    [COMPLETE] = {.key = "complete", .type = COLUMN_FLAG, .traits = COLUMN_DETAIL},
    [WALL_TIME] = {.key = "wall_time_ns", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
};

typedef struct {
  uint64_t instructions, processes, threads;
  const char *name;  // of its first program
} Sums;

// By rank, with a last one for processes that have none. The caller frees the result.
static Sums *sum_ranks(const Profile *profile, const Selection *selection) {
  Sums *sums = memory_zeroed(profile->ranks.count + 1, sizeof *sums);
  uint32_t *ranks = ranks_of_processes(profile);
  uint64_t *by_scope = selection_scope_instructions(profile, selection);
  for (size_t i = 0; i < profile->scopes.count; i++)
    sums[ranks[profile->scopes.items[i].process]].instructions += by_scope[i];
  for (size_t i = 0; i < profile->processes.count; i++)
    if (!sums[ranks[i]].processes++) sums[ranks[i]].name = profile->processes.items[i].name;
  VECTOR_EACH(thread, &profile->threads) sums[ranks[thread->process]].threads++;
  free(by_scope);
  free(ranks);
  return sums;
}

static void add_rank(Table *table, const ProfileRank *rank, const Sums *sums) {
  Row *row = view_add_row(table, sums->instructions);
  row_set_number(row, RANK, rank->number);
  row_set_text(row, NAME, sums->name);
  row_set_text(row, HOST, rank->host);
  row_set_text(row, SOURCE, rank->file);
  row_set_number(row, PROCESSES, sums->processes);
  row_set_number(row, THREADS, sums->threads);
  if (rank->exit_status != PROFILE_NONE) row_set_number(row, EXIT_STATUS, rank->exit_status);
  row_set_number(row, COMPLETE, rank->complete);
  if (rank->wall_time_ns) row_set_number(row, WALL_TIME, rank->wall_time_ns);
}

// A rank that counted nothing has its row too: it is the one to look at.
static void add_ranks(const Profile *profile, const Selection *selection, const ReportOptions *options, Table *table) {
  (void)options;
  if (!profile->ranks.count) table_note(table, RANKS_NONE);
  Sums *sums = sum_ranks(profile, selection);
  Spread spread = {0};
  for (size_t i = 0; i < profile->ranks.count; i++) {
    if (!selection->ranks[i]) continue;
    add_rank(table, &profile->ranks.items[i], &sums[i]);
    spread_add(&spread, profile->ranks.items[i].number, sums[i].instructions);
  }
  if (table->rows.count) spread_add_figures(table, &spread);
  free(sums);
}

const View rank_view = {.name = "rank", VIEW_COLUMNS(rank_columns), .add_rows = add_ranks};
