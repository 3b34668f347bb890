// A log is finished when nothing can use its counters again: its processes are final, the logs that inherit from it
// are finished, and no child is still on its way. A child may show itself long after its parent has ended, so the
// parent's calls to clone must match the threads and children that were seen. If a call failed, the log is kept.
#include "import/counts/compactor.h"

#include <sys/syscall.h>

#include "base/cpu_level.h"
#include "profile/sums.h"

enum { LEAST_BYTES_AT_ONCE = 64 << 20 };
// With any other option, some system calls might not be counted.
static const RecordingPlan HARMLESS = {.flat = true, .no_children = true, .cpu = CPU_LEVEL_4};

static uint32_t parent_of(const Compactor *compactor, uint32_t log) {
  uint32_t inherited;
  return raw_reader_parent_log(compactor->ledger->reader, log, &inherited);
}

static LogUse *use_of(Compactor *compactor, uint32_t log) {
  while (compactor->logs.count <= log) {
    uint32_t next = (uint32_t)compactor->logs.count, parent = parent_of(compactor, next);
    if (parent != RAW_NO_LOG) compactor->logs.items[parent].heirs++;
    VECTOR_PUSH(&compactor->logs, (LogUse){0});
    VECTOR_PUSH(&compactor->open_logs, next);
  }
  return &compactor->logs.items[log];
}

static void add_to(Map *counts, uint32_t process, uint64_t amount) {
  if (amount) map_put(counts, process, map_get(counts, process) + amount);
}

static void note_user(LogUse *use, uint32_t process) {
  if (!use->processes.count || use->processes.items[use->processes.count - 1] != process)
    VECTOR_PUSH(&use->processes, process);
}

static void note_needless(LogUse *use, uint64_t offset, uint32_t size) {
  RawRange *last = use->records.count ? &use->records.items[use->records.count - 1] : NULL;
  if (last && last->offset + last->size == offset)
    last->size += size;
  else if (last && last->size <= RAW_PAGE)  // it would free nothing
    *last = (RawRange){offset, size};
  else
    VECTOR_PUSH(&use->records, (RawRange){offset, size});
  use->bytes += size;
}

static void note_segment(LogUse *use, const RawSegment *segment) {
  if (segment->offset < RAW_HEADER_BYTES) return;
  VECTOR_PUSH(&use->extents, (RawRange){segment->offset, segment->count * sizeof(uint64_t)});
  use->bytes += segment->count * sizeof(uint64_t);
}

void compactor_note(Compactor *compactor, uint32_t log, uint64_t offset, const RawRecord *record) {
  if (!compactor->path) return;
  LogUse *use = use_of(compactor, log);
  RawType type = record->type;
  if (type == RAW_UNIT || type == RAW_CUT || type == RAW_TALLY || type == RAW_SEGMENT || type == RAW_COUNTS) {
    note_needless(use, offset, record->size);
    if (type == RAW_SEGMENT) note_segment(use, (const RawSegment *)record);
  } else if (type == RAW_PROCESS) {
    const RawProcess *process = (const RawProcess *)record;
    note_user(use, process->id);
    add_to(&compactor->starts, process->parent, process->origin == RAW_ORIGIN_FORK);
  } else if (type == RAW_BEQUEST) {
    use->heirs++;  // one may come at any time
  } else if (type == RAW_THREAD) {
    add_to(&compactor->starts, ((const RawThread *)record)->process, 1);
  } else if (type == RAW_TENANCY) {
    const Process *process = tasks_process_of_thread(compactor->tasks, ((const RawTenancy *)record)->thread);
    note_user(use, process ? process->id : 0);
  }
}

static bool is_clone(const Tally *tally) {
  enum { FORK_32 = 2, CLONE_32 = 120, VFORK_32 = 190 };
  uint64_t number = tally->subject.position;
  if (tally->kind == TALLY_SYSCALL_32)
    return number == FORK_32 || number == CLONE_32 || number == VFORK_32 || number == SYS_clone3;
  return tally->kind == TALLY_SYSCALL &&
         (number == SYS_fork || number == SYS_clone || number == SYS_vfork || number == SYS_clone3);
}

static void find_finished_scopes(Compactor *compactor) {
  const Ledger *ledger = compactor->ledger;
  while (compactor->scopes_seen < ledger->scopes.count)
    VECTOR_PUSH(&compactor->open_scopes, (uint32_t)compactor->scopes_seen++);
  size_t kept = 0;
  VECTOR_EACH(index, &compactor->open_scopes) {
    const LedgerScope *scope = &ledger->scopes.items[*index];
    const Process *process = tasks_process_of_thread(compactor->tasks, scope->thread);
    if (!process || !process->is_final) {
      compactor->open_scopes.items[kept++] = *index;
      continue;
    }
    VECTOR_PUSH(&compactor->finished_scopes, *index);
    for (CountReader reader = counts_written(&scope->tallies); counts_next(&reader);)
      if (is_clone(&ledger->tallies.items[reader.count.index]))
        add_to(&compactor->clones, process->id, reader.count.count);
  }
  compactor->open_scopes.count = kept;
}

static bool is_finished(const Compactor *compactor, uint32_t log) {
  // A process that slept through a flush, as the parent of a vfork does, has yet to show itself in the new log.
  uint32_t earlier = raw_reader_continued_log(compactor->ledger->reader, log);
  if (earlier != RAW_NO_LOG && !compactor->logs.items[earlier].is_finished) return false;
  const LogUse *use = &compactor->logs.items[log];
  if (use->heirs || !use->processes.count) return false;
  for (size_t i = use->processes.count; i--;) {
    const Process *process = tasks_process(compactor->tasks, use->processes.items[i]);
    if (!process || !process->is_final ||
        map_get(&compactor->starts, process->id) != 1 + map_get(&compactor->clones, process->id))
      return false;
  }
  return true;
}

static void find_finished_logs(Compactor *compactor) {
  size_t kept = 0;
  VECTOR_EACH(log, &compactor->open_logs) {
    if (!is_finished(compactor, *log)) {
      compactor->open_logs.items[kept++] = *log;
      continue;
    }
    compactor->logs.items[*log].is_finished = true;
    uint32_t parent = parent_of(compactor, *log);
    if (parent != RAW_NO_LOG) compactor->logs.items[parent].heirs--;
    VECTOR_PUSH(&compactor->finished_logs, *log);
    compactor->finished_bytes += compactor->logs.items[*log].bytes;
    ledger_forget_log(compactor->ledger, *log);
  }
  compactor->open_logs.count = kept;
}

static bool write_digest(Compactor *compactor) {
  DigestProgress progress = compactor->progress;
  Packer digest = digest_pack(&progress, compactor->spaces, compactor->ledger, compactor->finished_scopes.items,
                              compactor->finished_scopes.count);
  bool written =
      digest.count <= DIGEST_MAX_BYTES && raw_eraser_add_digest(&compactor->eraser, digest.items, digest.count);
  VECTOR_FREE(&digest);
  if (!written) return false;
  compactor->progress = progress;
  compactor->finished_scopes.count = 0;
  return true;
}

static void free_use(LogUse *use) {
  VECTOR_FREE(&use->records);
  VECTOR_FREE(&use->extents);
  VECTOR_FREE(&use->processes);
}

static void erase_finished_logs(Compactor *compactor) {
  VECTOR_EACH(log, &compactor->finished_logs) {
    LogUse *use = &compactor->logs.items[*log];
    VECTOR_EACH(span, &use->records) raw_eraser_erase_records(&compactor->eraser, *span);
    VECTOR_EACH(span, &use->extents) raw_eraser_erase_extent(&compactor->eraser, *span);
    free_use(use);
  }
  compactor->finished_logs.count = compactor->finished_bytes = 0;
}

void compactor_run(Compactor *compactor) {
  const RawHeader *header = raw_reader_header(compactor->ledger->reader);
  bool is_over = !compactor->tasks->unfinished.count;
  if (!compactor->path || is_over || !recording_plan_is_within(&header->plan, &HARMLESS) || header->losses ||
      raw_reader_damage(compactor->ledger->reader))
    return;
  find_finished_scopes(compactor);
  find_finished_logs(compactor);
  if (compactor->finished_bytes < LEAST_BYTES_AT_ONCE || !raw_eraser_begin(&compactor->eraser, compactor->path)) return;
  if (write_digest(compactor))
    erase_finished_logs(compactor);
  else
    compactor->path = NULL;
  raw_eraser_end(&compactor->eraser);
}

void compactor_free(Compactor *compactor) {
  VECTOR_EACH(use, &compactor->logs) free_use(use);
  VECTOR_FREE(&compactor->logs);
  VECTOR_FREE(&compactor->open_logs);
  VECTOR_FREE(&compactor->finished_logs);
  VECTOR_FREE(&compactor->open_scopes);
  VECTOR_FREE(&compactor->finished_scopes);
  map_free(&compactor->clones);
  map_free(&compactor->starts);
}
