// Wraps the raw file's writer for a process that may fork at any moment, and is not told when it has.
#include "agent/log.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "agent/system.h"
#include "raw/arguments.h"

enum { SPARE_BYTES = 3 << 20, MAX_RESERVATIONS = 1024, MAX_COMMAND_BYTES = 64 << 10 };

typedef struct {
  uint8_t *start;
  size_t size;
} Reservation;

static Reservation reservations[MAX_RESERVATIONS];
static size_t reservation_count;

// Another thread of the parent may have been moving the cursor.
void log_forked(void) {
  RawWriter *writer = &agent.writer;
  KERNEL(SYS_mremap, writer->header, 0, RAW_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, writer->cursor);
  writer->cursor_offset = 0;
  log_start_process(RAW_ORIGIN_FORK, agent.process_id);
}

void lock_take(void) {
  Unforked *state = agent.unforked;
  uint64_t mask = system_set_mask(UINT64_MAX);
  uint32_t tid = (uint32_t)KERNEL(SYS_gettid);
  if (__atomic_load_n(&state->lock_owner, __ATOMIC_RELAXED) != tid) {
    while (!__sync_bool_compare_and_swap(&state->lock_owner, 0, tid)) KERNEL(SYS_sched_yield);
    state->signal_mask = mask;
  }
  state->lock_depth++;
  if (state->is_known) return;
  state->is_known = true;
  agent.begin_child();
}

void lock_release(void) {
  Unforked *state = agent.unforked;
  if (--state->lock_depth) return;
  uint64_t mask = state->signal_mask;
  __atomic_store_n(&state->lock_owner, 0, __ATOMIC_RELEASE);
  system_set_mask(mask);
}

// The writer's windows are reserved a little at a time, since they count against a limit on address space.
static bool reserve_windows(size_t size) {
  long start = reservation_count == MAX_RESERVATIONS
                   ? -ENOMEM
                   : KERNEL(SYS_mmap, 0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (kernel_failed(start)) return false;
  reservations[reservation_count++] = (Reservation){(uint8_t *)start, size};
  agent.writer.next_window = (uint8_t *)start;
  agent.writer.windows_end = (uint8_t *)start + size;
  return true;
}

// Gives back what lies more than `kept` bytes ahead.
static void trim_windows(size_t kept) {
  RawWriter *writer = &agent.writer;
  if ((size_t)(writer->windows_end - writer->next_window) <= kept) return;
  size_t excess = writer->windows_end - writer->next_window - kept;
  writer->windows_end -= excess;
  reservations[reservation_count - 1].size -= excess;
  system_unmap(writer->windows_end, excess);
}

long log_open(const char *raw_path, RawMappingHook *mapped) {
  if (!reserve_windows(2UL * SPARE_BYTES)) return -ENOMEM;
  return raw_writer_open(&agent.writer, raw_path, reservations->start, reservations->size, mapped);
}

void log_close(void) {
  for (size_t i = 0; i < reservation_count; i++) system_unmap(reservations[i].start, reservations[i].size);
}

void log_give_up(void) {
  raw_writer_note_loss(&agent.writer, RAW_LOSS_NO_MEMORY);
  agent.is_stopped = true;
}

// A writer that is out of windows would write over records that threads still use.
static bool has_room(size_t size) {
  size_t needed = raw_whole_pages(size) + SPARE_BYTES;
  if (!agent.is_stopped && needed > (size_t)(agent.writer.windows_end - agent.writer.next_window) &&
      !reserve_windows(needed + reservation_count * SPARE_BYTES))
    log_give_up();
  return !agent.is_stopped;
}

void *log_reserve(RawType type, size_t size) {
  return has_room(size) ? raw_writer_reserve(&agent.writer, type, size) : NULL;
}

void log_publish(RawRecord *record, size_t size) { raw_writer_publish(&agent.writer, record, size); }

const void *log_ask(RawTopic topic, const char *path, const FileIdentity *file, bool is_program, size_t *size) {
  // A plan's size is not known before. If the windows for the largest go unused, the earlier ones serve again.
  uint8_t *next = agent.writer.next_window, *end = agent.writer.windows_end;
  if (!has_room(RAW_MAX_PLAN_BYTES + SPARE_BYTES)) return NULL;
  const void *answer = raw_mailbox_ask(&agent.writer, topic, path, file, is_program, size);
  const Reservation *last = &reservations[reservation_count - 1];
  if (agent.writer.windows_end != end && agent.writer.next_window == last->start) {
    system_unmap(last->start, last->size);
    reservation_count--;
    agent.writer.next_window = next;
    agent.writer.windows_end = end;
  } else if (agent.writer.windows_end != end) {
    trim_windows(2UL * SPARE_BYTES);
  }
  return answer;
}

// Returns how many bytes the recorded arguments take. Without a process, it only counts them.
static size_t put_arguments(const Contents *command, const char *program, RawProcess *process, size_t room) {
  ArgumentFilter filter = {AT_FDCWD, .program = program};
  size_t used = 0;
  for (const char *next = command->text; next && next < command->text + command->size; next += strlen(next) + 1) {
    const char *word = agent.recording.keep_arguments ? next : arguments_filter(&filter, next);
    if (!word) continue;
    if (used + strlen(word) >= room) break;
    if (process) {
      text_put(process->strings + 2 * (strlen(program) + 1) + used, word);
      process->argument_count++;
    }
    used += strlen(word) + 1;
  }
  return used;
}

void log_start_process(RawOrigin origin, uint32_t parent) {
  static char program[RAW_PATH_MAX];
  agent.process = NULL;
  if (!has_room(0)) return;
  raw_writer_start_log(&agent.writer, 0);
  KERNEL(SYS_readlink, "/proc/thread-self/exe", program, sizeof program - 1);
  Contents command = system_read("/proc/thread-self/cmdline");
  size_t command_size = put_arguments(&command, program, NULL, MAX_COMMAND_BYTES);
  size_t size = sizeof(RawProcess) + 2 * (strlen(program) + 1) + command_size + 1;
  RawProcess *process = agent.process = log_reserve(RAW_PROCESS, size);
  if (process) {
    process->id = agent.process_id = raw_writer_new_id(&agent.writer);
    process->parent = parent;
    process->pid = agent.pid = (uint32_t)KERNEL(SYS_getpid);
    process->origin = origin;
    process->end = agent.sees_exit ? RAW_END_NONE : RAW_END_UNWATCHED;
    process->live_threads = 1;  // for good: its children may still add to its counters
    text_put(text_put(process->strings, program) + 1, program);
    put_arguments(&command, program, process, command_size);
    log_publish(&process->record, size);
  }
  contents_free(&command);
}

void log_warn(const char *before, const char *name, const char *after) {
  size_t size = sizeof(RawWarning) + strlen(before) + strlen(name) + strlen(after) + 1;
  RawWarning *warning = log_reserve(RAW_WARNING, size);
  if (!warning) return;
  warning->process = agent.process_id;
  warning->gap = RAW_GAP_COUNTS;
  text_put(text_put(text_put(warning->text, before), name), after);
  log_publish(&warning->record, size);
}
