// What a probe does. Return addresses are never changed, so a call that ends unseen, as by an exception or longjmp, is
// found by its stack pointer at the next probe.
#include "agent/notices.h"
#include "agent/threads.h"

enum { NAME_READINGS = 2 };

static void pop_to(Thread *thread, Frame *top) {
  thread->top = top;
  timers_leave(&thread->timers, top + 1 - thread->frames);
}

// Ends the calls whose return addresses lie below `limit`. A signal's own stack may lie above calls that go on.
static void end_below(Thread *thread, TargetAddress limit) {
  Frame *top = thread->top;
  if (top->stack >= limit) return;
  if (!top->jump) {
    thread->was_slow = true;
    if (thread_is_on_signal_stack(top->stack)) return;
  }
  while (top->stack < limit) top--;
  pop_to(thread, top);
}

// Ends the innermost call, and those that made tail calls to it.
static void end_chain(Thread *thread) {
  Frame *top = thread->top;
  for (TargetAddress stack = top->stack; top->stack == stack;) top--;
  pop_to(thread, top);
  if (top == thread->frames && thread->names_read < NAME_READINGS) {
    thread->names_read++;
    thread_read_name(thread);
  }
}

// A tail call that closes a cycle ends the last lap, or they would pile up.
static void end_lap(Thread *thread, const Site *site, TargetAddress stack) {
  for (Frame *frame = thread->top; frame->stack == stack; frame--)
    if (frame->entry == site) {
      pop_to(thread, frame - 1);
      return;
    }
}

static bool is_inside(const Site *site, TargetAddress address) {
  return address - site->function < site->function_size;
}

static void enter(Thread *thread, const Site *site, const uint64_t *registers) {
  TargetAddress stack = registers[SLOT_RSP], call = *(const TargetAddress *)stack - 1;
  end_below(thread, stack);
  if (thread->top->stack == stack && !thread->top->jump) end_chain(thread);
  const Frame *caller = thread->top;
  Edge edge = {site->timeable, caller->entry && is_inside(caller->entry, call) ? call : 0, caller->stack == stack};
  if (edge.is_tail_call) edge.site = caller->jump->address;
  const Way *way = paths_way(thread, caller->path, edge);
  way->counted->calls++;
  if (edge.is_tail_call) end_lap(thread, site, stack);

  if (thread->top + 1 == thread->frames_end) thread_grow_frames(thread);
  thread->top[1] = (Frame){stack, site, NULL, way->to};
  thread->top++;
  ArgumentRegisters arguments;
  arguments.general = registers;
  if (site->timeable->argument_count) {
    arguments_read_xmm(&arguments);
    thread->was_slow = true;
  }
  uint32_t node = way == &thread->tree.detour ? 0 : way->to->index;
  timers_enter(&thread->timers, site->timeable, thread->top - thread->frames, node, &arguments);
}

// Whether the call with this return address is the innermost, once those inside it have ended.
static bool return_to(Thread *thread, TargetAddress stack) {
  if (thread->top->stack == stack) return true;
  end_below(thread, stack);
  // Calls on a higher stack, from which a signal handler jumped back, lie on top of it.
  enum { MAX_STRAY_CALLS = 64 };
  Frame *frame = thread->top;
  while (frame > thread->frames && frame->stack > stack && thread->top - frame < MAX_STRAY_CALLS) frame--;
  if (frame->stack == stack) pop_to(thread, frame);
  return frame->stack == stack;
}

// The call goes on if some probe will see its end: in the function that it jumps to, or where that returns.
static void jump(Thread *thread, const Site *site, TargetAddress stack, TargetAddress target) {
  if (!return_to(thread, stack)) return;
  if (site->is_main || modules_watch(site->module, target) ||
      modules_watch(site->module, *(const TargetAddress *)stack))
    thread->top->jump = site;
  else
    end_chain(thread);
}

__attribute__((used)) void hook_run(uint32_t index, const RawLink *link, uint64_t *registers, TargetAddress target) {
  const Site *site = (const Site *)link->sites + index;
  if (agent.is_stopped) return;
  if (site->kind == RAW_SITE_JUMP) {
    target = site->target ? site->target : target;
    if (target != site->function && is_inside(site, target)) return;
  } else if (site->kind >= RAW_SITE_LOADER) {
    notice(site->kind, registers);
    return;
  }
  uint64_t reading = raw_read_ticks();
  Thread *thread = thread_claim(registers);
  if (!thread) return;
  timers_pause(&thread->timers, thread->was_slow ? raw_read_ticks() : reading, agent.hook_ticks, 0);
  TargetAddress stack = registers[SLOT_RSP];
  if (site->kind == RAW_SITE_ENTER) {
    enter(thread, site, registers);
  } else if (site->kind == RAW_SITE_RETURN) {
    if (return_to(thread, stack)) end_chain(thread);
  } else if (site->kind == RAW_SITE_JUMP) {
    jump(thread, site, stack, target);
  } else {
    end_below(thread, stack);
    if (site->kind == RAW_SITE_MARK) timers_reach(&thread->timers, site->timeable);
  }
  // Reading the clock is much of a hook's cost, so the usual one reads it once and has `hook_ticks` taken off.
  if (thread->was_slow) timers_resume(&thread->timers);
  thread->was_slow = false;
  __atomic_store_n(&thread->registers, NULL, __ATOMIC_RELEASE);
}
