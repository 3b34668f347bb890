// Makes, replaces and frees Threads.
#include "agent/threads.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "agent/log.h"
#include "agent/system.h"
#include "base/memory.h"

enum { FIRST_FRAMES = 16 };

static TimerHost host;
static Thread *newest;
static Thread *inherited;        // the same in the parent, after fork
static RawThread *first_record;  // of the thread whose tid is the pid; its FS base changes as the program starts

static void *new_items(Timers *timers, size_t size) {
  Thread *thread = (Thread *)timers;
  RawTimes *record = thread_reserve(thread, RAW_TIMES, sizeof *record + size);
  record->series = thread->series;
  record->thread = thread->id;
  record->address = (TargetAddress)record->items;
  thread_publish(&record->record, sizeof *record + size);
  return record->items;
}

static void *new_memory(Timers *timers, size_t size) { return thread_allocate((Thread *)timers, size); }

static Span *resize_spans(Timers *timers, Span *spans, size_t count) {
  return memcpy(new_memory(timers, count * sizeof *spans), spans, timers->stack.count * sizeof *spans);
}

void threads_start(void) {
  RawHeader *header = agent.writer.header;
  host = (TimerHost){new_items, new_memory, resize_spans, .max_calls = header->plan.max_calls.value};
  if (agent.recording.keeps_calls && !agent.is_rehearsal) host.calls_taken = &header->calls_taken;
  host.max_calls_of_one = agent.recording.trace ? UINT64_MAX : raw_max_calls_of_one(host.max_calls);
}

static void resize_frames(Thread *thread, size_t capacity) {
  Frame *frames = thread_allocate(thread, capacity * sizeof *frames);
  size_t depth = thread->top - thread->frames;
  if (thread->frames) memcpy(frames, thread->frames, (depth + 1) * sizeof *frames);
  thread->frames = frames;
  thread->top = frames + depth;
  thread->frames_end = frames + capacity;
}

void thread_grow_frames(Thread *thread) { resize_frames(thread, 2 * (thread->frames_end - thread->frames)); }

void thread_read_name(Thread *thread) {
  thread->was_slow = true;
  if (thread->record) KERNEL(SYS_prctl, PR_GET_NAME, thread->record->name);
}

bool thread_is_on_signal_stack(TargetAddress other_address) {
  stack_t stack = {0};
  KERNEL(SYS_sigaltstack, NULL, &stack);
  return stack.ss_flags & SS_ONSTACK && other_address - (uintptr_t)stack.ss_sp >= stack.ss_size;
}

static RawThread *find_record(uint32_t tid) {
  if (tid == agent.pid && first_record) return first_record;
  RawThread *record = agent.is_rehearsal ? NULL : log_reserve(RAW_THREAD, sizeof *record);
  if (!record) return NULL;
  record->id = raw_writer_new_id(&agent.writer);
  record->process = agent.process_id;
  record->tid = tid;
  KERNEL(SYS_prctl, PR_GET_NAME, record->name);
  log_publish(&record->record, sizeof *record);
  if (tid == agent.pid) first_record = record;
  return record;
}

static const volatile uint32_t *find_tid_word(const Thread *thread) {
  static const uint16_t offsets[] = {0x2d0, 0x30};  // in glibc's and in musl's thread descriptor
  for (size_t i = 0; thread->fs && i < COUNT_OF(offsets); i++) {
    const uint32_t *word = (const uint32_t *)(thread->fs + offsets[i]);
    if (kernel_can_read((uintptr_t)word) && *word == thread->tid) return word;
  }
  return &thread->tid;
}

static void free_blocks(Thread *thread) {
  for (Block *block = thread->blocks, *previous; block; block = previous) {
    previous = block->previous;
    system_unmap(block, block->size);
  }
}

static void end_series(Thread *thread) {
  if (thread->timers.head) timers_end_series(&thread->timers);
}

// Makes a claimed Thread at `link`. One that is there stays in memory, unless nothing can use it any more.
static Thread *replace(Thread **link, TargetAddress fs, RawThread *record, uint64_t *registers) {
  Thread *old = *link, *thread = old;
  if (old) end_series(old);
  if (old && !old->registers) {
    free_blocks(old);
    *old = (Thread){.fs = fs,
                    .next = old->next,
                    .tid_word = &old->tid,
                    .registers = registers,
                    .deeper = old->deeper,
                    .older = old->older};
  } else if ((thread = system_map(FIRST_BLOCK_BYTES))) {
    *thread = (Thread){.fs = fs,
                       .next = old ? old->next : NULL,
                       .registers = registers,
                       .deeper = old ? old->deeper : NULL,
                       .older = newest};
    thread->free = (uint8_t *)(thread + 1);
    thread->free_end = (uint8_t *)thread + FIRST_BLOCK_BYTES;
    newest = thread;
  } else {
    log_give_up();
    return NULL;
  }
  thread->tid = (uint32_t)KERNEL(SYS_gettid);
  thread->tid_word = find_tid_word(thread);
  thread->record = record ? record : find_record(thread->tid);
  thread->id = thread->record ? thread->record->id : 0;
  __atomic_store_n(link, thread, __ATOMIC_RELEASE);
  return thread;
}

// The calls that were running go on, though they began in another series.
static void inherit_frames(Thread *thread, const Frame *frames, size_t depth) {
  SpanStack stack = {thread_allocate(thread, depth * sizeof(Span)), .capacity = (uint32_t)depth,
                     .head = thread->timers.head};
  for (size_t i = 1; i <= depth && frames[i].entry && frames[i].path; i++) {
    Frame *frame = ++thread->top;
    *frame = frames[i];
    frame->path = paths_find(thread, frame[-1].path, frames[i].path->edge);
    stack.spans[stack.count++] =
        (Span){frame->entry->timeable, i, frame->path == frame[-1].path ? 0 : frame->path->index, (uint32_t)i - 1,
               .is_inherited = true};
  }
  stack.capacity = stack.count;
  timers_switch(&thread->timers, stack);
}

// `from` is a Thread whose calls this one continues, or NULL.
static void begin(Thread *thread, const Thread *from) {
  const Frame *frames = from ? from->frames : NULL;
  size_t depth = frames && from->top >= frames && from->top < from->frames_end ? from->top - frames : 0;
  depth = MIN(depth, RAW_MAX_OPEN_SPANS);
  thread->series = raw_writer_new_id(&agent.writer);
  thread->timers.host = &host;
  resize_frames(thread, depth + FIRST_FRAMES);
  *thread->frames = (Frame){UINT64_MAX, .path = paths_start(thread)};
  timers_begin_series(&thread->timers, 0);
  if (depth) inherit_frames(thread, frames, depth);
}

static const Thread *find_forker(TargetAddress fs) {
  const Thread *thread = KERNEL(SYS_gettid) == agent.pid ? inherited : NULL;
  while (thread && (thread->fs != fs || thread->is_deeper)) thread = thread->older;
  return thread;
}

// A signal handler that interrupts a hook may leave by longjmp.
static bool is_abandoned(const Thread *thread, const uint64_t *registers) {
  const uint64_t *other = thread->registers;
  return other <= registers && !thread_is_on_signal_stack((uintptr_t)other);
}

static Thread **find_link(TargetAddress fs) {
  Thread **link = thread_slot(fs);
  while (*link && (*link)->fs != fs) link = &(*link)->next;
  return link;
}

static bool belongs_to(const Thread *thread, uint32_t tid) {
  return thread && thread->tid == tid && *thread->tid_word == tid;
}

static bool has_ended(const Thread *thread) {
  return *thread->tid_word != thread->tid || KERNEL(SYS_tkill, thread->tid, 0) == -ESRCH;
}

// A program starts with an FS base of 0, and the calls that set it go on.
static void follow_first_fs(TargetAddress fs, uint32_t tid) {
  Thread **link = find_link(0), *thread = *link;
  if (!belongs_to(thread, tid) || thread->registers || thread->deeper || *find_link(fs)) return;
  *link = thread->next;
  thread->next = NULL;
  thread->fs = fs;
  thread->tid_word = find_tid_word(thread);
  __atomic_store_n(find_link(fs), thread, __ATOMIC_RELEASE);
}

static Thread *claim_under_lock(TargetAddress fs, uint32_t tid, uint64_t *registers, bool *is_new,
                                const Thread **from) {
  RawThread *record = NULL;
  follow_first_fs(fs, tid);
  Thread **first = find_link(fs), **link = first;
  for (; *link && !has_ended(*link); link = &(*link)->deeper) {
    if (!belongs_to(*link, tid)) continue;
    if (!(*link)->registers) return thread_take(*link, registers);
    record = (*link)->record;
    if (!is_abandoned(*link, registers)) continue;
    *from = *link;
    break;
  }
  if (!*first) *from = find_forker(fs);
  Thread *thread = replace(link, fs, record, registers);
  if (thread) thread->is_deeper = link != first;
  *is_new = thread;
  return thread;
}

// Far from the range, it is another stack.
static void confirm_stack(Thread *thread, TargetAddress address) {
  enum { NEAR_BYTES = 64 << 10, GRAIN_BYTES = 1 << 10 };
  TargetAddress low = ALIGN_DOWN(address, GRAIN_BYTES), high = low + GRAIN_BYTES;
  if (high + NEAR_BYTES > thread->stack && low < thread->stack + thread->stack_size + NEAR_BYTES) {
    high = MAX(high, thread->stack + thread->stack_size);
    low = MIN(low, thread->stack);
  }
  thread->stack_size = 0;
  __atomic_store_n(&thread->stack, low, __ATOMIC_RELEASE);
  __atomic_store_n(&thread->stack_size, high - low, __ATOMIC_RELEASE);
}

Thread *thread_claim_slowly(Thread *known, TargetAddress fs, uint64_t *registers) {
  uint32_t tid = (uint32_t)KERNEL(SYS_gettid);
  Thread *thread = belongs_to(known, tid) && !known->registers ? thread_take(known, registers) : NULL;
  if (!thread) {
    const Thread *from = NULL;
    bool is_new = false;
    lock_take();
    if (!agent.is_stopped) thread = claim_under_lock(fs, tid, registers, &is_new, &from);
    lock_release();
    if (!thread) return NULL;
    if (is_new) begin(thread, from);
  }
  confirm_stack(thread, (uintptr_t)registers);
  thread->was_slow = true;
  return thread;
}

uint32_t threads_current_id(void) {
  const Thread *thread = *find_link(thread_read_fs());
  const RawThread *record = thread ? thread->record : find_record((uint32_t)KERNEL(SYS_gettid));
  return record ? record->id : 0;
}

void threads_forked(void) {
  inherited = newest;
  newest = NULL;
  first_record = NULL;
}

void threads_end(bool all) {
  for (Thread *thread = newest; thread; thread = thread->older) {
    const RawTimeHead *head = thread->timers.head;
    if (!head || head->item.flags & RAW_HEAD_ENDED) continue;
    bool is_gone = thread->timers.stack.count && KERNEL(SYS_tgkill, agent.pid, thread->tid, 0) == -ESRCH;
    if (all && !is_gone && !thread->registers) timers_pause(&thread->timers, raw_read_ticks(), 0, 0);
    if (all || is_gone) end_series(thread);
  }
}

void threads_free(void) {
  for (Thread *thread = newest, *older; thread; thread = older) {
    older = thread->older;
    free_blocks(thread);
    system_unmap(thread, FIRST_BLOCK_BYTES);
  }
  newest = NULL;
  memset(agent.unforked->slots, 0, sizeof agent.unforked->slots);
}
