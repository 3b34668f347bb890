// Whatever the kernel does for these calls in other threads is over before anyone goes on, since those are called.
#include "engine/steady/schedule/lives.h"

#include <linux/sched.h>

#include "base/kernel.h"
#include "engine/steady/ids.h"
#include "engine/steady/schedule/chains.h"
#include "engine/steady/schedule/firing.h"
#include "engine/steady/schedule/futexes.h"
#include "engine/steady/schedule/turns.h"
#include "engine/steady/schedule/waiting.h"

static Runner *being_made;  // by the call under way. A child of fork finds it in its copy of the memory.

static Runner *add_child(Thread *parent) {
  Runner *child = runners_add();
  if (!child) {
    turns_abandon();
    return NULL;
  }
  child->chain = chain_update(parent);
  child->is_called = true;
  return being_made = child;
}

long lives_clone(Syscall *call) {
  Thread *thread = call->thread;
  // The call comes again once the cache has been emptied. A child of vfork must not be the one to start the new log.
  if (!thread->steady.runner) return turns_start(thread) ? syscall_postpone(call) : syscall_usual(call);
  Runner *self = thread->steady.runner, *child = add_child(thread);
  long result = syscall_usual(call);
  if (result == 0 || !child) return result;
  bool was_vfork = self->has_vforked;
  self->has_vforked = false;
  if (!was_vfork) being_made = NULL;
  if (result < 0) {
    self->state = RUNNER_READY;
    turns_give(child, self);
    schedule->caller = 0;
    runners_remove(child);
  } else if (was_vfork) {
    waiting_join(thread);
  } else {
    waiting_call_roll(thread);
  }
  return result;
}

static bool adopt(Thread *child, const Runner *parent) {
  Runner *runner = child->steady.runner = parent ? being_made : NULL;
  being_made = NULL;
  child->steady.turn_is_spent = runner;
  if (runner)
    runner->chain_clock = child->clock;
  else
    turns_abandon();
  return runner;
}

// The parent of vfork cannot pass the turn on later.
bool lives_cloned(Thread *child, Thread *parent) {
  Runner *from = parent->steady.runner;
  if (!adopt(child, from)) return false;
  Runner *runner = child->steady.runner;
  if (child->clone_flags & CLONE_THREAD) runner->timer_ns = from->timer_ns;
  if (!(child->clone_flags & CLONE_VFORK)) return true;
  runner->vfork_parent = runner_number(from);
  from->has_vforked = true;
  from->state = RUNNER_VFORKED;
  schedule->caller = runner_number(runner);
  turns_give(from, runner);
  return true;
}

bool lives_forked(Thread *thread) {
  if (!adopt(thread, thread->steady.runner)) return false;
  futexes_begin_address_space();
  return true;
}

// In another pid namespace, the ids in the table mean nothing.
void lives_begin(Thread *thread) {
  Runner *self = thread->steady.runner;
  if (self->tid) return;
  runner_identify(self);
  if (!self->parent_pid && self->pid == self->tid) turns_abandon();
}

uint32_t lives_before_exec(Thread *thread) {
  Runner *self = thread->steady.runner;
  if (!self) {
    if (!raw.header->steady.schedule) raw.header->steady.work += thread->clock;
    return 0;
  }
  chain_update(thread);
  firing_give_up(thread);
  self->is_execing = true;
  self->tid = self->pid;
  return runner_number(self);
}

void lives_after_failed_exec(Thread *thread) {
  Runner *self = thread->steady.runner;
  if (!self) return;
  self->tid = thread->tid;
  self->is_execing = false;
}

void lives_after_exec(Thread *thread, uint32_t number) {
  Runner *self = thread->steady.runner = runners_find_table() ? runner_of((uint16_t)number) : NULL;
  if (!self) {
    turns_abandon();
    return;
  }
  EACH_RUNNER(runner) {
    if (runner != self && runner->pid == self->pid) runners_remove(runner);
  }
  self->is_execing = self->has_begun = false;
  self->chain_clock = 0;
  self->timer_ns = NEVER;
  runner_release_parent(self);
  chain_announce(CHANGE_FILES | CHANGE_THREADS, self->chain);
  schedule->caller = runner_number(self);
  futexes_begin_address_space();
  turns_prepare_code();
  thread->steady.turn_is_spent = true;
}

void lives_exit(Thread *thread, bool ends_process) {
  Runner *self = thread->steady.runner;
  if (!self) return;
  if (!ends_process) firing_lend(thread, 0);
  EACH_RUNNER(runner) {
    if (ends_process && runner->pid == self->pid) runner->state = RUNNER_DYING;
  }
  if (ends_process && self->pid == ids_first_process() && turns_holds(self)) raw.header->steady.has_stragglers = true;
  turns_leave(thread, RUNNER_DYING);
}

long lives_signal(Syscall *call) {
  long number = call->number, result = syscall_usual(call);
  bool names_both = number == SYS_tgkill || number == SYS_rt_tgsigqueueinfo;
  if (result != 0 || !(int)call->arguments[1 + names_both]) return result;
  // A signal to one thread may end or stop its process, but then that thread's silence shows it.
  int id = number == SYS_pidfd_send_signal ? 0 : (int)call->arguments[names_both], pid = 0;
  EACH_RUNNER(runner) {
    if (runner->tid != id) continue;
    pid = runner->pid;
    runner->is_called = runner_is_present(runner);
  }
  if (!names_both && number != SYS_tkill) runners_call(pid ? pid : MAX(id, 0));
  chain_announce(CHANGE_PROCESSES | CHANGE_FILES, chain_update(call->thread));
  waiting_call_roll(call->thread);
  return result;
}
