// The views by thread and by process.
#include "views/views.h"

// The caller frees the result.
static uint64_t *instructions_by_thread(const Profile *profile, const Selection *selection) {
  uint64_t *by_scope = selection_scope_instructions(profile, selection);
  uint64_t *instructions = memory_zeroed(profile->threads.count, sizeof *instructions);
  for (size_t i = 0; i < profile->scopes.count; i++) instructions[profile->scopes.items[i].thread] += by_scope[i];
  free(by_scope);
  return instructions;
}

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

static void add_threads(const Profile *profile, const Selection *selection, const ReportOptions *options,
                        Table *table) {
  (void)options;
  uint64_t *instructions = instructions_by_thread(profile, selection);
  for (size_t i = 0; i < profile->threads.count; i++) {
    if (!instructions[i]) continue;
    const ProfileThread *thread = &profile->threads.items[i];
    const ProfileProcess *process = &profile->processes.items[thread->process];
    Row *row = view_add_row(table, instructions[i]);
    row_set_text(row, THREAD_NAME, thread->name);
    row_set_number(row, THREAD_NUMBER, i + 1);
    row_set_number(row, TID, thread->tid);
    row_set_number(row, THREAD_PROCESS, thread->process + 1);
    row_set_number(row, THREAD_PID, process->pid);
    if (profile->ranks.count) row_set_number(row, THREAD_RANK, process->rank);
    row_set_text(row, PROGRAM, process->name);
  }
  free(instructions);
}

const View thread_view = {.name = "thread", VIEW_COLUMNS(thread_columns), .add_rows = add_threads};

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

static void add_processes(const Profile *profile, const Selection *selection, const ReportOptions *options,
                          Table *table) {
  (void)options;
  uint64_t *by_thread = instructions_by_thread(profile, selection);
  struct {
    uint64_t instructions, threads;
  } *sums = memory_zeroed(profile->processes.count, sizeof *sums);
  for (size_t i = 0; i < profile->threads.count; i++) {
    sums[profile->threads.items[i].process].instructions += by_thread[i];
    sums[profile->threads.items[i].process].threads++;
  }
  for (size_t i = 0; i < profile->processes.count; i++) {
    if (!sums[i].instructions) continue;
    const ProfileProcess *process = &profile->processes.items[i];
    Row *row = view_add_row(table, sums[i].instructions);
    row_set_text(row, PROCESS_NAME, process->name);
    row_set_number(row, PROCESS_NUMBER, i + 1);
    row_set_number(row, PID, process->pid);
    if (profile->ranks.count) row_set_number(row, RANK, process->rank);
    if (process->parent != PROFILE_NONE) row_set_number(row, PARENT, process->parent + 1);
    row_set_number(row, THREADS, sums[i].threads);
    row_set_text(row, ORIGIN, process->origin);
    row_set_text(row, ENDING, process->end);
    if (process->status != PROFILE_NONE) row_set_number(row, STATUS, process->status);
    row_set_text(row, COMMAND, process->command);
  }
  free(sums);
  free(by_thread);
}

const View process_view = {.name = "process", VIEW_COLUMNS(process_columns), .add_rows = add_processes};
