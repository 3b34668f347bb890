// The view by rank.
#include "query/ranks.h"
#include "views/across_ranks.h"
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
  uint64_t processes, threads;
  const char *name;  // of its first program
} Sums;

// By rank, with a last one for processes that have none. The caller frees the result.
static Sums *sum_ranks(const Profile *profile, const uint32_t *ranks) {
  Sums *sums = memory_zeroed(profile->ranks.count + 1, sizeof *sums);
  for (size_t i = 0; i < profile->processes.count; i++)
    if (!sums[ranks[i]].processes++) sums[ranks[i]].name = profile->processes.items[i].name;
  VECTOR_EACH(thread, &profile->threads) sums[ranks[thread->process]].threads++;
  return sums;
}

static void describe_rank(Row *row, const ProfileRank *rank, const Sums *sums) {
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
static void add_ranks(Report *report) {
  const Profile *profile = report->profile;
  Table *table = report->table;
  if (!profile->ranks.count) table_note(table, RANKS_NONE);
  uint32_t *ranks = ranks_of_processes(profile);
  Sums *sums = sum_ranks(profile, ranks);
  Costs *costs = report_by_scope(report, offsetof(ProfileScope, process), ranks, profile->ranks.count + 1);
  AcrossRanks across = {0};
  for (size_t i = 0; i < profile->ranks.count; i++) {
    if (!report->query.selection.ranks[i]) continue;
    Row *row = table_add_row(table);
    cost_columns_set_all(&report->columns, row, costs, i);
    describe_rank(row, &profile->ranks.items[i], &sums[i]);
    across_ranks_add(&across, profile->ranks.items[i].number, costs->own[i]);
  }
  if (table->rows.count) across_ranks_add_figures(table, &across);
  report_free_costs(report, costs);
  free(sums);
  free(ranks);
}

const View rank_view = {.name = "rank", VIEW_COLUMNS(rank_columns), .add_costs = add_ranks};
