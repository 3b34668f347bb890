// The views by thread and by process.
#include "views/views.h"

enum { THREAD_NAME = 1, THREAD_NUMBER, TID, THREAD_PROCESS, THREAD_PID, THREAD_RANK, PROGRAM };
static const Column thread_columns[] = {
    INSTRUCTIONS_COLUMN,
    [THREAD_NAME] = {.key = "name", .type = COLUMN_TEXT},
    [THREAD_NUMBER] = {.key = "thread", .type = COLUMN_NUMBER},
    [TID] = {.key = "tid", .type = COLUMN_NUMBER},
    [THREAD_PROCESS] = {.key = "process", .type = COLUMN_NUMBER},
    [THREAD_PID] = {.key = "pid", .type = COLUMN_NUMBER},
    [THREAD_RANK] = {.key = "rank", .type = COLUMN_NUMBER},
    [PROGRAM] = {.key = "program", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
};

static void add_threads(Report *report) {
  const Profile *profile = report->profile;
  Costs *costs = report_by_scope(report, offsetof(ProfileScope, thread), NULL, profile->threads.count);
  for (size_t i = 0; i < profile->threads.count; i++) {
    Row *row = report_add_row(report, costs, i);
    if (!row) continue;
    const ProfileThread *thread = &profile->threads.items[i];
    const ProfileProcess *process = &profile->processes.items[thread->process];
    row_set_text(row, THREAD_NAME, thread->name);
    row_set_number(row, THREAD_NUMBER, i + 1);
    row_set_number(row, TID, thread->tid);
    row_set_number(row, THREAD_PROCESS, thread->process + 1);
    row_set_number(row, THREAD_PID, process->pid);
    if (profile->ranks.count) row_set_number(row, THREAD_RANK, process->rank);
    row_set_text(row, PROGRAM, process->name);
  }
  report_free_costs(report, costs);
}

const View thread_view = {.name = "thread", VIEW_COLUMNS(thread_columns), .add_costs = add_threads};

enum { PROCESS_NAME = 1, PROCESS_NUMBER, PID, RANK, PARENT, THREADS, ORIGIN, ENDING, STATUS, COMMAND };
static const Column process_columns[] = {
    INSTRUCTIONS_COLUMN,
    [PROCESS_NAME] = {.key = "name", .type = COLUMN_TEXT},
    [PROCESS_NUMBER] = {.key = "process", .type = COLUMN_NUMBER},
    [PID] = {.key = "pid", .type = COLUMN_NUMBER},
    [RANK] = {.key = "rank", .type = COLUMN_NUMBER},
    [PARENT] = {.key = "parent", .type = COLUMN_NUMBER},
    [THREADS] = {.key = "threads", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [ORIGIN] = {.key = "origin", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [ENDING] = {.key = "ending", .type = COLUMN_TEXT},
    [STATUS] = {.key = "status", .type = COLUMN_NUMBER, .traits = COLUMN_DETAIL},
    [COMMAND] = {.key = "command", .type = COLUMN_TEXT},
};

static void add_processes(Report *report) {
  const Profile *profile = report->profile;
  Costs *costs = report_by_scope(report, offsetof(ProfileScope, process), NULL, profile->processes.count);
  uint64_t *threads = memory_zeroed(profile->processes.count, sizeof *threads);
  VECTOR_EACH(thread, &profile->threads) threads[thread->process]++;
  for (size_t i = 0; i < profile->processes.count; i++) {
    Row *row = report_add_row(report, costs, i);
    if (!row) continue;
    const ProfileProcess *process = &profile->processes.items[i];
    row_set_text(row, PROCESS_NAME, process->name);
    row_set_number(row, PROCESS_NUMBER, i + 1);
    row_set_number(row, PID, process->pid);
    if (profile->ranks.count) row_set_number(row, RANK, process->rank);
    if (process->parent != PROFILE_NONE) row_set_number(row, PARENT, process->parent + 1);
    row_set_number(row, THREADS, threads[i]);
    row_set_text(row, ORIGIN, process->origin);
    row_set_text(row, ENDING, process->end);
    if (process->status != PROFILE_NONE) row_set_number(row, STATUS, process->status);
    row_set_text(row, COMMAND, process->command);
  }
  free(threads);
  report_free_costs(report, costs);
}

const View process_view = {.name = "process", VIEW_COLUMNS(process_columns), .add_costs = add_processes};
