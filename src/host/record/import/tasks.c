// Follows processes and threads, and says which of them make the profile incomplete.
#include "import/tasks.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

static Process *find_process(const Tasks *tasks, uint32_t id) {
  uint64_t number = map_get(&tasks->process_numbers, id);
  return number ? &tasks->processes.items[number - 1] : NULL;
}

const Process *tasks_process(const Tasks *tasks, uint32_t id) { return find_process(tasks, id); }
uint32_t tasks_thread_index(const Tasks *tasks, uint32_t id) {
  return (uint32_t)map_get(&tasks->thread_numbers, id) - 1;
}

const Process *tasks_process_of_thread(const Tasks *tasks, uint32_t thread) {
  uint32_t index = tasks_thread_index(tasks, thread);
  return index == PROFILE_NONE ? NULL : find_process(tasks, tasks->threads.items[index].process);
}

static void add_process(Tasks *tasks, Process process) {
  if (find_process(tasks, process.id)) {
    raw_reader_note_damage(tasks->reader, "two processes have one id");
    return;
  }
  VECTOR_PUSH(&tasks->processes, process);
  VECTOR_PUSH(&tasks->unfinished, process.id);
  map_put(&tasks->process_numbers, process.id, tasks->processes.count);
}

void tasks_add_process(Tasks *tasks, uint64_t offset, const RawProcess *raw) {
  size_t size = raw->record.size - offsetof(RawProcess, strings);
  const char *strings = arena_copy(&tasks->arena, raw->strings, size), *end = strings + size;
  Process process = {.id = raw->id,
                     .parent = raw->parent,
                     .pid = raw->pid,
                     .shown_pid = raw->shown_pid,
                     .origin = raw->origin,
                     .end = raw->end,
                     .status = raw->status,
                     .offset = offset,
                     .name = basename(strings)};
  process.program = strchr(strings, 0) + 1;
  process.arguments = strchr(process.program, 0) + 1;
  for (const char *next = process.arguments; process.argument_count < raw->argument_count; next++) {
    if (!(next = memchr(next, 0, (size_t)(end - next)))) break;
    process.argument_count++;
  }
  add_process(tasks, process);
  Process *predecessor =
      raw->origin == RAW_ORIGIN_EXEC && raw->parent < raw->id ? find_process(tasks, raw->parent) : NULL;
  if (predecessor) predecessor->successor = raw->id;
}

static void add_thread(Tasks *tasks, Thread thread) {
  if (map_get(&tasks->thread_numbers, thread.id)) {
    raw_reader_note_damage(tasks->reader, "two threads have one id");
    return;
  }
  VECTOR_PUSH(&tasks->threads, thread);
  map_put(&tasks->thread_numbers, thread.id, tasks->threads.count);
}

void tasks_add_thread(Tasks *tasks, uint64_t offset, const RawThread *raw) {
  add_thread(tasks, (Thread){raw->id, raw->process, raw->tid, offset});
}

void tasks_require_thread(Tasks *tasks, uint32_t id) {
  if (map_get(&tasks->thread_numbers, id)) return;
  raw_reader_note_damage(tasks->reader, "a thread's record is lost");
  add_thread(tasks, (Thread){.id = id});
}

bool tasks_refresh(Tasks *tasks) {
  size_t before = tasks->unfinished.count, kept = 0;
  VECTOR_EACH(id, &tasks->unfinished) {
    Process *process = find_process(tasks, *id);
    RawProcess now;
    raw_reader_copy(tasks->reader, process->offset, &now, sizeof now);
    // A second copy has the status that was stored before this end.
    if (now.end != RAW_END_NONE) raw_reader_copy(tasks->reader, process->offset, &now, sizeof now);
    process->shown_pid = now.shown_pid;
    process->end = now.end;
    process->status = now.status;
    process->is_final = process->successor || (now.end == RAW_END_EXIT && !now.live_threads);
    if (!process->is_final) tasks->unfinished.items[kept++] = *id;
  }
  tasks->unfinished.count = kept;
  return kept < before;
}

// A process whose first thread has ended looks like a zombie too, but has other threads.
static bool is_running(uint32_t pid) {
  char text[1024];
  snprintf(text, sizeof text, "/proc/%u/stat", pid);
  FILE *file = fopen(text, "re");
  if (!file) return false;
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  fclose(file);
  enum { FIELDS_FROM_NAME_TO_THREADS = 18 };
  const char *after_name = strrchr(text, ')'), *field = after_name;
  for (int i = 0; field && i < FIELDS_FROM_NAME_TO_THREADS; i++) field = strchr(field + 1, ' ');
  return field && (!strchr("ZX", after_name[2]) || strtol(field, NULL, 10) > 1);
}

void tasks_find_survivors(Tasks *tasks) {
  VECTOR_EACH(process, &tasks->processes) {
    bool may_run = !process->is_final && (process->end == RAW_END_NONE || process->end == RAW_END_EXECING ||
                                          process->end == RAW_END_UNWATCHED || process->end == RAW_END_AWAITED);
    process->is_absent = process->is_final || !is_running(process->pid);
    process->is_gone = !may_run || process->is_absent;
  }
}

// Its threads go on for a moment after it has noted its end.
bool process_is_over(const Process *process) {
  return process->is_final || (process->is_absent && (process->end == RAW_END_EXIT || process->end == RAW_END_CRASH));
}

// Ids rise with time, and both structs start with theirs.
static int compare_ids(const void *left, const void *right) {
  uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
  return (a > b) - (a < b);
}

static void put_in_order(Tasks *tasks) {
  VECTOR_EACH(thread, &tasks->threads) {
    if (find_process(tasks, thread->process)) continue;
    raw_reader_note_damage(tasks->reader, "a process's record is lost");
    add_process(
        tasks,
        (Process){
            .id = thread->process, .origin = RAW_ORIGIN_FORK, .name = "[unknown]", .program = "", .is_gone = true});
  }
  VECTOR_SORT(&tasks->processes, compare_ids);
  VECTOR_SORT(&tasks->threads, compare_ids);
  for (size_t i = 0; i < tasks->processes.count; i++)
    map_put(&tasks->process_numbers, tasks->processes.items[i].id, i + 1);
  for (size_t i = 0; i < tasks->threads.count; i++) map_put(&tasks->thread_numbers, tasks->threads.items[i].id, i + 1);
}

// The last image of the first process, or NULL.
static Process *final_image(const Tasks *tasks) {
  Process *process = tasks->processes.count ? tasks->processes.items : NULL;
  while (process && process->successor > process->id && find_process(tasks, process->successor))
    process = find_process(tasks, process->successor);
  return process;
}

static void settle_exit_status(Tasks *tasks, const ImportRun *run, Profile *profile) {
  Process *image = final_image(tasks);
  if (run->has_ended) {
    bool exited = WIFEXITED(run->wait_status);
    uint32_t status = exited ? WEXITSTATUS(run->wait_status) : WTERMSIG(run->wait_status);
    if (!image || image->end != RAW_END_FAILED) profile->run.exit_status = exited ? status : 128 + status;
    if (!image) return;
    image->is_gone = true;
    if (image->end != RAW_END_UNWATCHED && (image->end != RAW_END_NONE || exited)) return;
    image->end = exited ? RAW_END_EXIT : RAW_END_CRASH;
    image->status = status;
  } else if (image && (image->end == RAW_END_EXIT || image->end == RAW_END_CRASH)) {
    profile->run.exit_status = image->end == RAW_END_EXIT ? image->status & 0xff : 128 + (image->status & 0x7f);
  }
}

typedef struct {
  const char *word;
  const char *singular, *plural;  // of the warning, if this leaves the profile incomplete
  Aspect aspect;                  // of its gap
} Ending;

static Ending ending_of(const Process *process, bool no_children) {
  static const Ending unfollowed = {"native", "became a program that was not followed, so that is not counted",
                                    "became programs that were not followed, so those are not counted", ASPECT_COUNTS};
  if (process->successor) return (Ending){.word = "exec"};
  if (process->end == RAW_END_EXIT) return (Ending){.word = "exit"};
  if (process->end == RAW_END_CRASH)
    return (Ending){"signal", "was killed by a signal; its counts stop there",
                    "were killed by signals; their counts stop there", ASPECT_ENDING};
  if (process->end == RAW_END_FAILED)
    return (Ending){"failed", "was ended by census, so its own exit status is not known",
                    "were ended by census, so their own exit statuses are not known", ASPECT_COUNTS};
  if (process->end == RAW_END_NATIVE) return no_children ? (Ending){.word = unfollowed.word} : unfollowed;
  if (process->end == RAW_END_DETACHED) return (Ending){.word = "detached"};
  if (!process->is_gone)
    return (Ending){"running", "is still running; these are its counts so far",
                    "are still running; these are their counts so far", ASPECT_COUNTS};
  if (process->end == RAW_END_EXECING) return unfollowed;
  if (process->end == RAW_END_UNWATCHED) return (Ending){.word = "exit"};
  if (process->end == RAW_END_AWAITED)
    return (Ending){"killed", "ended by a signal, _exit or exec; its counts stop there",
                    "ended by signals, _exit or exec; their counts stop there", ASPECT_ENDING};
  return (Ending){"killed", "was killed; its counts stop there", "were killed; their counts stop there", ASPECT_ENDING};
}

static void warn_of_ending(const Process *process, Ending ending, Warnings *warnings) {
  const char *signal = process->end == RAW_END_CRASH ? sigabbrev_np((int)(process->status & 0x7f)) : NULL;
  char *subject =
      memory_format("%.64s (pid %u%s%s)", process->name, process->pid, signal ? ", SIG" : "", signal ? signal : "");
  warnings_list_gap(warnings, process->id, ending.aspect, subject, ending.singular, ending.plural);
  free(subject);
}

static const char *join_arguments(const Process *process, Arena *arena) {
  size_t size = 0;
  for (uint32_t i = 0; i < process->argument_count; i++) size += strlen(process->arguments + size) + 1;
  if (!size) return "";
  char *command = arena_copy(arena, process->arguments, size);
  for (size_t i = 0; i + 1 < size; i++)
    if (!command[i]) command[i] = ' ';
  return command;
}

static void export_process(const Tasks *tasks, const Process *process, Profile *profile, Warnings *warnings) {
  const RecordingPlan *plan = &raw_reader_header(tasks->reader)->plan;
  Ending ending = ending_of(process, plan->no_children || plan->stand_in.tool);
  if (ending.singular && process->offset) warn_of_ending(process, ending, warnings);
  const Process *parent = find_process(tasks, process->parent);
  bool has_status = !process->successor && (process->end == RAW_END_EXIT || process->end == RAW_END_CRASH);
  ProfileProcess result = {
      .name = arena_string(&profile->arena, process->name),
      .command = join_arguments(process, &profile->arena),
      .origin = process->origin == RAW_ORIGIN_FIRST  ? "first"
                : process->origin == RAW_ORIGIN_EXEC ? "exec"
                                                     : "fork",
      .end = ending.word,
      .status = has_status ? process->status & 0xff : PROFILE_NONE,
      .pid = process->pid,
      .parent = parent && parent < process ? (uint32_t)(parent - tasks->processes.items) : PROFILE_NONE,
  };
  VECTOR_PUSH(&profile->processes, result);
}

static void export_thread(const Tasks *tasks, const Thread *thread, Profile *profile) {
  RawThread now = {0};
  if (thread->offset) raw_reader_copy(tasks->reader, thread->offset, &now, sizeof now);
  uint32_t process = (uint32_t)map_get(&tasks->process_numbers, thread->process) - 1;
  char *name = memcpy(arena_allocate(&profile->arena, sizeof now.name + 1), now.name, sizeof now.name);
  VECTOR_PUSH(&profile->threads, (ProfileThread){.name = *name ? name : profile->processes.items[process].name,
                                                 .process = process,
                                                 .tid = thread->tid});
}

static void export_command(const Tasks *tasks, const ImportRun *run, Profile *profile) {
  for (char *const *word = run->command; word && *word; word++)
    VECTOR_PUSH(&profile->command, arena_string(&profile->arena, *word));
  if (run->command || !tasks->processes.count) return;
  const char *word = tasks->processes.items[0].arguments;
  for (uint32_t i = 0; i < tasks->processes.items[0].argument_count; i++, word += strlen(word) + 1)
    VECTOR_PUSH(&profile->command, arena_string(&profile->arena, word));
}

// Probes cannot tell the arguments that the user typed from a child's, so their record has only the names of files.
static const char *join_command(Profile *profile) {
  Text text = {0};
  VECTOR_EACH(word, &profile->command) text_add_format(&text, "%s%s", word == profile->command.items ? "" : " ", *word);
  const char *command = arena_string(&profile->arena, text_string(&text));
  VECTOR_FREE(&text);
  return command;
}

void tasks_export(Tasks *tasks, const ImportRun *run, Profile *profile, Warnings *warnings) {
  put_in_order(tasks);
  settle_exit_status(tasks, run, profile);
  // After a failure of census's in any process, that of the program may only be its result.
  if (profile->run.exit_status && raw_reader_header(tasks->reader)->failure[0]) profile->run.exit_status = PROFILE_NONE;
  export_command(tasks, run, profile);
  VECTOR_EACH(process, &tasks->processes) export_process(tasks, process, profile, warnings);
  if (run->command && profile->processes.count) profile->processes.items[0].command = join_command(profile);
  VECTOR_EACH(thread, &tasks->threads) export_thread(tasks, thread, profile);
}

void tasks_free(Tasks *tasks) {
  VECTOR_FREE(&tasks->processes);
  VECTOR_FREE(&tasks->threads);
  VECTOR_FREE(&tasks->unfinished);
  map_free(&tasks->process_numbers);
  map_free(&tasks->thread_numbers);
  arena_free(&tasks->arena);
}
