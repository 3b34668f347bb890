// Threads and child processes, made by the real clone with the target's own flags, and their ends.
#include <errno.h>
#include <linux/sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/cache/cache.h"
#include "engine/counters.h"
#include "engine/cpu.h"
#include "engine/dispatch.h"
#include "engine/linux/signals.h"
#include "engine/linux/syscall.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/raw_shortcuts.h"
#include "engine/reuse/legacy.h"
#include "engine/reuse/reuse.h"
#include "engine/steady/steady.h"
#include "engine/switch.h"

typedef struct {
  uint64_t flags;
  TargetAddress stack;  // the child's rsp, or 0 for the parent's
  TargetAddress tls;
  struct clone_args *extended;  // the engine's copy, for clone3
} Request;

static bool records_children(const Process *parent) { return parent->record && !run.plan.no_children; }

static void set_child_registers(const Syscall *call, const Request *request, Registers *registers) {
  syscall_return(call, registers, 0);
  if (request->stack) registers->general[RSP] = request->stack;
  if (request->flags & CLONE_SETTLS) registers->fs_base = request->tls;
}

// The child starts on the engine's stack, whichever the target named.
static long make_call(Syscall *call, const Request *request, Thread *child, void (*start)(Thread *)) {
  uint64_t top = child ? (uint64_t)thread_engine_stack_top(child) : 0;
  if (request->extended) {
    request->extended->stack_size = child ? PAGE : 0;
    request->extended->stack = top - request->extended->stack_size;
    call->arguments[0] = (uint64_t)request->extended;
  } else {
    call->arguments[1] = top;
  }
  return switch_clone(call->number, call->arguments, child, start);
}

static void begin_forked_child(Syscall *call, const Request *request) {
  Thread *thread = call->thread;
  Process *process = thread->process;
  bool recorded = records_children(process);
  EACH_THREAD(other) {
    if (other != thread) MEASURES_TELL(thread_lost, other);
  }
  thread_keep_only(thread);
  raw.lost |= !recorded;
  counters_inherit();
  legacy_take_news();  // they are the parent's to report
  cache_new_generation();
  process->threads = 1;
  process->shares_memory = false;
  thread->clone_flags = 0;
  thread->id = 0;
  process->record = NULL;
  if (recorded) process_begin(process, process->id, RAW_ORIGIN_FORK);
  process_begin_thread(thread);
  if (request->flags & CLONE_CLEAR_SIGHAND) signal_actions_install(process->actions);
  set_child_registers(call, request, &thread->registers);
  call->sets_registers = true;
  memory_forget_uninherited();
  MEASURES_TELL(thread_forked, thread);
}

static long fork_process(Syscall *call, const Request *request) {
  engine_lock();
  run.forks++;
  if (request->flags & CLONE_FILES) raw_shortcuts_end();  // each would see the other's descriptor
  long result = make_call(call, request, NULL, NULL);
  if (result == 0) begin_forked_child(call, request);
  engine_unlock();
  return result;
}

static void start_child(Thread *thread) {
  Process *process = thread->process;
  signals_begin_thread(thread);
  engine_lock();
  if (!(thread->clone_flags & CLONE_THREAD) && process->id) process_begin(process, process->id, RAW_ORIGIN_FORK);
  if (thread->clone_flags & CLONE_CLEAR_SIGHAND) signal_actions_install(process->actions);
  process_begin_thread(thread);
  MEASURES_TELL(thread_started, thread);
  engine_unlock();
  signals_set_mask(thread->first_mask);
  dispatch(thread);
}

// Until it starts, its id is its parent's, or 0 if it is not to be recorded.
static Process *new_process(const Process *parent, uint64_t flags) {
  Process *process = memory_zeroed(1, sizeof *process);
  *process = (Process){
      .id = records_children(parent) ? parent->id : 0,
      .actions = flags & CLONE_SIGHAND ? signal_actions_share(parent->actions) : signal_actions_copy(parent->actions),
      .limits = parent->limits,
      .shares_memory = true,
  };
  return process;
}

static void release(Thread *thread) {
  Process *process = thread->process;
  MEASURES_TELL(thread_ended, thread);
  thread_release(thread);
  if (--process->threads > 0 || !process->shares_memory) return;
  signal_actions_release(process->actions);
  free(process);
}

static Thread *new_child(const Syscall *call, const Request *request, SignalMask mask) {
  const Thread *parent = call->thread;
  Thread *child = thread_new(NULL);
  if (!child) return NULL;
  child->process = request->flags & CLONE_THREAD ? parent->process : new_process(parent->process, request->flags);
  child->process->threads++;
  child->clone_flags = request->flags;
  // Threads are numbered in the order that they are made, whichever runs first.
  child->id = (request->flags & CLONE_THREAD) && parent->process->record ? raw_writer_new_id(&raw) : 0;
  child->first_mask = mask;
  child->forbidden_traits = parent->forbidden_traits;
  child->registers = parent->registers;
  set_child_registers(call, request, &child->registers);
  memcpy(child->vector_state, parent->vector_state, cpu.vector_state_bytes);
  if (request->flags & CLONE_VFORK) child->alternate_stack = parent->alternate_stack;
  MEASURES_TELL(thread_cloned, child, call->thread);
  return child;
}

static long share_memory(Syscall *call, const Request *request, SignalMask mask) {
  engine_lock();
  Thread *child = new_child(call, request, mask);
  engine_unlock();
  if (!child) return -EAGAIN;
  long result = make_call(call, request, child, start_child);
  if (result > 0 && !(request->flags & CLONE_VFORK)) return result;
  engine_unlock_if_held_by(child);
  engine_lock();
  child->in_cache = child->area_busy = 0;
  counters_detach(child);
  release(child);
  engine_unlock();
  return result;
}

static long clone_with(Syscall *call, const Request *request) {
  SignalMask mask;
  if (!signals_block(call->thread, &mask)) return syscall_postpone(call);
  long result = request->flags & CLONE_VM ? share_memory(call, request, mask) : fork_process(call, request);
  signals_set_mask(mask);
  return result;
}

long sys_clone(Syscall *call) {
  return clone_with(call, &(Request){(uint32_t)call->arguments[0], call->arguments[1], call->arguments[4], NULL});
}

long sys_fork(Syscall *call) {
  uint64_t flags = SIGCHLD | (call->number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0);
  if (call->number == SYS_vfork) {  // only clone can give the child a stack
    call->number = SYS_clone;
    call->arguments[0] = flags;
  }
  return clone_with(call, &(Request){.flags = flags});
}

long sys_clone3(Syscall *call) {
  union {
    struct clone_args known;
    uint8_t all[PAGE];
  } copy = {0};
  size_t size = call->arguments[1];
  struct clone_args *arguments = &copy.known;
  if (size < CLONE_ARGS_SIZE_VER0 || size > sizeof copy || !user_read(&copy, call->arguments[0], size) ||
      !arguments->stack != !arguments->stack_size)
    return syscall_forward(call);  // for the error
  return clone_with(call,
                    &(Request){arguments->flags, arguments->stack + arguments->stack_size, arguments->tls, arguments});
}

long sys_exit(Syscall *call) {
  Thread *thread = call->thread;
  Process *process = thread->process;
  int status = (int)call->arguments[0];
  SignalMask mask;
  if (!signals_block(thread, &mask)) return syscall_postpone(call);
  engine_lock();
  bool ends_process = call->number == SYS_exit_group || process->threads == 1;
  if (ends_process) process_foresee_exit(status);
  process_update_thread_name(thread);
  if (!ends_process || process->shares_memory) counters_detach(thread);
  if (ends_process && !process->shares_memory) reuse_end();
  if (ends_process) MEASURES_TELL(process_ending, thread, true);
  RawProcess *record = process->record;
  uint32_t live_threads = (uint32_t)process->threads - 1;
  if (ends_process) process_set_end(process, RAW_END_EXIT, status & 0xff);
  if (!(thread->clone_flags & CLONE_VFORK)) release(thread);                            // or else its parent does
  if (record) __atomic_store_n(&record->live_threads, live_threads, __ATOMIC_RELEASE);  // with the tree packed
  engine_unlock();
  steady_exit(thread, ends_process);
  switch_exit(call->number, status);
}
