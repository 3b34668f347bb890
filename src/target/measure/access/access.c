// Joins the parts of the measure to the engine's events.
#include "measure/access/access.h"

#include <linux/sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "engine/linux/user_memory.h"
#include "measure/access/charges.h"
#include "measure/access/data.h"
#include "measure/access/disarming.h"
#include "measure/access/fixed_objects.h"
#include "measure/access/inserts.h"
#include "measure/access/kernel.h"
#include "measure/access/misses.h"
#include "measure/access/objects.h"
#include "measure/access/plugins.h"
#include "measure/access/readers.h"
#include "measure/access/values.h"
#include "raw/regions.h"

static uint32_t threads_begun;
static Map stack_starts;  // by thread, from clone3 until it starts
static bool wants_executions;

static void follow_region(Thread *thread) {
  disarming_thread(thread->accesses);
  thread->accesses->is_counted = thread->record && thread->region != RAW_REGION_UNCOUNTED;
}

static void thread_cloned(Thread *child, Thread *parent) {
  stream_sharers++;
  const uint64_t *registers = parent->registers.general;
  TargetAddress start = 0;
  if (registers[RAX] == SYS_clone3)
    user_read(&start, registers[RDI] + offsetof(struct clone_args, stack), sizeof start);
  if (start) map_put(&stack_starts, (uintptr_t)child, start);
}

static TargetAddress take_stack_start(const Thread *thread) {
  TargetAddress start = map_get(&stack_starts, (uintptr_t)thread);
  map_remove(&stack_starts, (uintptr_t)thread);
  return start;
}

static void thread_started(Thread *thread) {
  stream_open(thread);
  follow_region(thread);
  fixed_objects_start_thread(thread->accesses, take_stack_start(thread));
  if (!threads_begun++) {
    if (data_is_on()) data_start();
    if (data_is_on() && run.plan.cycles) misses_start();
    plugins_start();
  }
  EACH_PLUGIN(plugin) {
    CensusThread *view = &thread->accesses->views[plugin->index];
    *view = (CensusThread){sizeof *view, threads_begun, thread->tid, heap_private(1, plugin->tool.thread_bytes)};
    PLUGIN_CALL(plugin, thread_started, view);
  }
}

static void tell_of_end(Thread *thread) {
  EACH_PLUGIN(plugin) PLUGIN_CALL(plugin, thread_ended, &thread->accesses->views[plugin->index]);
}

static void forget_thread(Thread *thread) {
  stream_sharers--;
  take_stack_start(thread);
  if (!thread->accesses) return;
  EACH_PLUGIN(plugin) free(thread->accesses->views[plugin->index].state);
  fixed_objects_end_thread(thread->accesses);
  stream_close(thread);
}

static void thread_lost(Thread *thread) {
  readers_forget();
  forget_thread(thread);
}

static void thread_ended(Thread *thread) {
  if (thread->accesses) readers_leave(&thread->accesses->flag);  // a child of vfork may have been killed as one
  stream_drain(thread);
  if (thread->accesses) tell_of_end(thread);
  forget_thread(thread);
}

static void thread_forked(Thread *thread) {
  Stream *stream = thread->accesses;
  follow_region(thread);
  if (!thread->record) plugins_stop();
  charges_restart();
  fixed_objects_inherit_stack(stream);
  stream->paths.tree = NULL;  // which is about to be replaced
  EACH_PLUGIN(plugin) {
    stream->views[plugin->index].tid = thread->tid;
    PLUGIN_CALL(plugin, forked, &stream->views[plugin->index]);
  }
}

// A child of vfork leaves the plug-ins to its parent.
static void finish(Thread *thread) {
  stream_drain_all();
  if (thread->process->shares_memory) return;
  EACH_THREAD(each) {
    if (each->accesses) tell_of_end(each);
  }
  EACH_PLUGIN(plugin) PLUGIN_CALL(plugin, finish, );
  plugins_stop();
  if (plugin_count) fflush(NULL);
}

static void process_ending(Thread *thread, bool exits) {
  (void)exits;
  finish(thread);
}

// Its records name nodes of the generation that ends.
static void tree_renewing(Thread *thread) {
  stream_drain(thread);
  if (!thread->accesses) return;
  disarming_thread(thread->accesses);
  thread->accesses->paths.tree = NULL;
}

static void region_changed(Thread *thread, bool at_entry) {
  (void)at_entry;
  stream_drain(thread);
  if (thread->accesses) follow_region(thread);
}

static void tell_of_unmapping(TargetAddress start, size_t size) {
  stream_drain_all();
  EACH_PLUGIN(plugin) PLUGIN_CALL(plugin, unmapped, start, size);
}

static void memory_mapped(Thread *thread, TargetAddress start, size_t size) {
  const uint64_t *registers = thread->registers.general;
  if (registers[RAX] == SYS_mmap && (registers[R10] & MAP_FIXED)) tell_of_unmapping(start, size);
  fixed_objects_map(start, size);
}

static void memory_unmapped(Thread *thread, TargetAddress start, size_t size) {
  (void)thread;
  tell_of_unmapping(start, size);
  fixed_objects_unmap(start, size);
}

static void syscall_returned(Thread *thread, long number, long result) {
  const uint64_t *registers = thread->registers.general;
  if (number == SYS_madvise && result == 0 && (int)registers[RDX] == MADV_DONTNEED)
    tell_of_unmapping(registers[RDI], ALIGN_UP(registers[RSI], PAGE));
  Interest interest = plugins_choose_kernel();
  if (data_is_on()) interest = (Interest){interest.reads | FOR_DATA, interest.writes | FOR_DATA, 0};
  kernel_append_accesses(thread, number, result, interest);
}

static bool may_fork(const Thread *thread, const struct Emulated *emulated) {
  uint64_t number = thread->registers.general[RAX];
  return emulated->instruction.flow == FLOW_SYSCALL &&
         (number == SYS_fork || number == SYS_clone || number == SYS_clone3);
}

// The execution stays in the buffer, where it can be taken back; but a child of fork would have it too.
static void emulating(Thread *thread, const struct Emulated *emulated, int runs) {
  Stream *stream = thread->accesses;
  if (runs < 0) {
    if (thread->access_cursor != stream->start) stream_correct(thread, -1);
    return;
  }
  stream_drain(thread);
  if (wants_executions) {
    Step step =
        inserts_describe((Located){&emulated->instruction, emulated->bytes, thread->registers.rip}, emulated->mapping);
    Shape shape = {
        .place = step.place, .size = step.length, .kind = CENSUS_EXECUTE, .consumers = step.interest.executions};
    if (shape.consumers) stream_commit(thread, stream_begin_record(thread, shape, step.address), shape);
    windows_start_block(step.address + step.length);
  }
  if (!plugin_count || !may_fork(thread, emulated)) return;
  stream_drain(thread);
  fflush(NULL);
}

static bool faulted(Thread *thread, int signal, uint64_t *rip) {
  plugins_blame(thread, signal, *rip);
  uint64_t next = records_have_values && signal != SIGABRT && cache_contains(*rip) ? values_skip_load(*rip) : 0;
  if (next) *rip = next;
  return next;
}

const Measure *access_measure(void) {
  static Measure measure = {.thread_cloned = thread_cloned,
                            .thread_started = thread_started,
                            .thread_lost = thread_lost,
                            .thread_forked = thread_forked,
                            .thread_ended = thread_ended,
                            .process_ending = process_ending,
                            .process_execing = finish,
                            .syscall_returned = syscall_returned,
                            .memory_mapped = memory_mapped,
                            .memory_unmapped = memory_unmapped,
                            .region_changed = region_changed,
                            .tree_renewing = tree_renewing,
                            .emulating = emulating};
  uint32_t wants = plugins_load();
  EACH_PLUGIN(plugin) wants_executions |= plugin->tool.choose || (plugin->tool.wants & CENSUS_EXECUTE);
  if (plugin_count) measure.faulted = faulted;
  records_have_values = wants & CENSUS_VALUES;
  if (data_is_on() || (wants & CENSUS_OBJECTS)) {
    objects_start();
    heap_observer = &STREAM_HEAP_OBSERVER;
    run.plan.heap = true;
  }
  return &measure;
}
