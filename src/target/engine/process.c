// Writes the records of processes, threads and warnings.
#include "engine/process.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/cpu_level.h"
#include "base/kernel.h"
#include "base/vector.h"
#include "engine/linux/limits.h"
#include "raw/arguments.h"
#include "raw/paths.h"

enum { OWN_FAILURE = 125 };
enum { MAX_ARGUMENT_BYTES = 32 << 10, MAX_WARNING_BYTES = RAW_PATH_MAX + 256 };

Run run;
RawWriter raw;

static struct {
  char
      strings[MAX_ARGUMENT_BYTES + 3 * RAW_PATH_MAX];  // as in RawProcess. Not in the heap, which may go into an image.
  size_t size;
  uint32_t argument_count;
} program;

// Each holds only in the process with its pid, since a child of fork or vfork sees them too.
static RawProcess *own_record;
static struct {
  long pid;
  int status;
} foreseen_exit;

long run_open(const char *raw_path) {
  long result = raw_writer_open(&raw, raw_path, zone_start(ZONE_RAW), zone_size(ZONE_RAW), limits_charge);
  if (result) return result;
  snprintf(run.raw_path, sizeof run.raw_path, "%s", raw_path);
  memccpy(run.engine_path, raw.header->engine_path, 0, sizeof run.engine_path - 1);
  run.plan = raw.header->plan;
  if (!cpu_level_name(run.plan.cpu)) run.plan.cpu = CPU_LEVEL_NONE;
  run.max_paths = raw.header->max_paths ? raw.header->max_paths : RAW_DEFAULT_MAX_PATHS;
  run.keeps_clock = run.plan.reproducible;
  run.hot_threshold = raw.header->hot_threshold;
  return 0;
}

static void add_string(const char *text) {
  program.size +=
      (size_t)snprintf(program.strings + program.size, sizeof program.strings - program.size, "%s", text) + 1;
}

void process_set_program(const char *name, const char *path, char *const *arguments, bool is_typed) {
  add_string(name);
  add_string(path);
  ArgumentFilter filter = {AT_FDCWD, .program = name};
  for (; *arguments; arguments++) {
    const char *word = is_typed || run.plan.keep_arguments ? *arguments : arguments_filter(&filter, *arguments);
    if (!word) continue;
    if (program.size + strlen(word) >= MAX_ARGUMENT_BYTES) break;
    add_string(word);
    program.argument_count++;
  }
}

const char *process_program_path(void) { return strchr(program.strings, 0) + 1; }

void process_begin(Process *process, uint32_t parent, RawOrigin origin) {
  size_t size = sizeof(RawProcess) + program.size;
  RawProcess *record = raw_writer_reserve(&raw, RAW_PROCESS, size);
  record->id = process->id = raw_writer_new_id(&raw);
  record->parent = parent;
  record->pid = (uint32_t)KERNEL(SYS_getpid);
  record->origin = origin;
  record->argument_count = program.argument_count;
  memcpy(record->strings, program.strings, program.size);
  raw_writer_publish(&raw, &record->record, size);
  process->record = record;
  if (!process->shares_memory) own_record = record;
}

void process_foresee_exit(int status) {
  foreseen_exit.pid = KERNEL(SYS_getpid);
  foreseen_exit.status = status & 0xff;
}

int process_fail(const char *why) {
  long pid = KERNEL(SYS_getpid);
  bool was_exiting = foreseen_exit.pid == pid;
  int status = was_exiting ? foreseen_exit.status : OWN_FAILURE;
  if (raw.header) memccpy(raw.header->failure, why, 0, sizeof raw.header->failure - 1);
  if (own_record && own_record->pid == pid)
    process_set_end(&(Process){.record = own_record}, was_exiting ? RAW_END_EXIT : RAW_END_FAILED, status);
  return status;
}

void process_set_end(Process *process, RawEnd end, int status) {
  if (!process->record) return;
  process->record->status = (uint32_t)status;
  __atomic_store_n(&process->record->end, end, __ATOMIC_RELEASE);
}

void process_begin_thread(Thread *thread) {
  Process *process = thread->process;
  thread->tid = (int)KERNEL(SYS_gettid);
  thread->record = NULL;
  if (!process->record) return;
  RawThread *record = raw_writer_reserve(&raw, RAW_THREAD, sizeof *record);
  if (!thread->id) thread->id = raw_writer_new_id(&raw);
  record->id = thread->id;
  record->process = process->id;
  record->tid = (uint32_t)thread->tid;
  thread->record = record;
  process_update_thread_name(thread);
  process->record->live_threads = (uint32_t)process->threads;
  raw_writer_publish(&raw, &record->record, sizeof *record);
}

void process_update_thread_name(Thread *thread) {
  if (thread->record) KERNEL(SYS_prctl, PR_GET_NAME, thread->record->name);
}

RawWarning *process_warn(const Process *process, RawGap gap, const char *format, ...) {
  if (!process->record) return NULL;
  RawWarning *record = raw_writer_reserve(&raw, RAW_WARNING, sizeof *record + MAX_WARNING_BYTES);
  record->process = process->id;
  record->gap = gap;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(record->text, MAX_WARNING_BYTES, format, arguments);
  va_end(arguments);
  raw_writer_publish(&raw, &record->record, sizeof *record + strlen(record->text) + 1);
  return record;
}
