// A thread that comes back to an address it has lately been to, as after a system call, takes no lock.
#include "engine/dispatch.h"

#include <string.h>

#include "engine/budget.h"
#include "engine/cache/cut.h"
#include "engine/cache/flush.h"
#include "engine/cache/invalidate.h"
#include "engine/calls/code.h"
#include "engine/counters.h"
#include "engine/cpu.h"
#include "engine/emulate.h"
#include "engine/linux/signals.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/steady/steady.h"
#include "engine/switch.h"
#include "engine/translate/clock.h"
#include "engine/translate/parking.h"
#include "engine/translate/translate.h"
#include "engine/undecoded.h"

static HeapReference *recent_slot(Thread *thread, TargetAddress address) {
  return &thread->recent[(address ^ address >> 6) % RECENT_ENTRIES];
}

static void step_outside(Thread *thread) { __atomic_store_n(&thread->in_cache, 0, __ATOMIC_RELEASE); }

// What is to run next: code in the cache, or an instruction to emulate.
typedef struct {
  Unit *unit;
  CacheAddress code;
} Destination;

static Destination destination_of(const Entry *entry) {
  Unit *unit = entry_unit(entry);
  CacheAddress code = cache_address(__atomic_load_n(&entry->ports[PORT_JUMP], __ATOMIC_ACQUIRE));
  return code || (unit && unit->kind == UNIT_EMULATED) ? (Destination){unit, code} : (Destination){0};
}

// Both of these leave in_cache set if they find something.
static Destination find_recent(Thread *thread, Port port) {
  __atomic_store_n(&thread->in_cache, 1, __ATOMIC_SEQ_CST);
  if (thread->generation == cache_generation()) {
    const Entry *entry = heap_pointer(*recent_slot(thread, thread->registers.rip));
    if (entry && entry->address == thread->registers.rip && (port == PORT_JUMP || entry->ports[port])) {
      Destination destination = destination_of(entry);
      if (destination.unit) return destination;
    }
  }
  step_outside(thread);
  return (Destination){0};
}

static Destination find_or_translate(Thread *thread, Port port, FetchFault *fault) {
  Destination destination = {0};
  engine_lock();
  cache_catch_up(thread);
  if (!cache_has_room()) {
    cache_request_flush();
    cache_catch_up(thread);
  }
  Entry *entry = entry_get(thread->registers.rip);
  if (translate(entry, port, fault)) {
    *recent_slot(thread, entry->address) = heap_reference(entry);
    destination = destination_of(entry);
    thread->in_cache = 1;
  }
  engine_unlock();
  return destination;
}

static void leave_hot(Thread *thread, Unit *trace) {
  Entry *entry = heap_pointer(trace->entry);
  parking_leave(thread, NULL);
  thread->registers.rip = entry->address;
  if (entry_unit(entry) == trace && !cache_is_flushing()) {
    if (cache_has_room())
      translate_hot(thread, entry);
    else
      cache_request_flush();
    if (entry_unit(entry) == trace) invalidate_unit(trace);  // or it would stop here again
  }
  --*counter_of(thread, trace->first_counter);  // its head has not run
}

static void leave_cut(Thread *thread, const CutExit *exit) {
  parking_leave(thread, &exit->point);
  thread->registers.rip = unit_cut(thread, exit->unit, &exit->point, 0);
  if (exit->reason == EXIT_MEASURE) place_measure->left_cache(thread, exit);
  if (exit->reason == EXIT_BUDGET) budget_run_out(thread, exit);
  if (exit->reason != EXIT_STALE) return;
  Entry *entry = heap_pointer(exit->unit->entry);
  if (entry->stale_exits < INT8_MAX) entry->stale_exits++;
  entry_get(thread->registers.rip)->has_surprised = true;
  invalidate_unit(exit->unit);
}

static void leave_interrupted(Thread *thread) {
  const Unit *unit = unit_at(thread->interrupted_at);
  const Point *point = unit_point_at(unit, thread->interrupted_at);
  parking_leave(thread, point);
  thread->registers.rip =
      unit_cut(thread, unit, point, cache_offset(thread->interrupted_at) - unit->code - point->code);
}

static Port arrive(Thread *thread) {
  parking_leave(thread, NULL);
  Port port = thread->wanted_port;
  thread->wanted_port = PORT_JUMP;
  if (run.follows_calls && port != PORT_JUMP) {
    engine_lock();
    calls_arrive(thread, port);
    engine_unlock();
  }
  return port;
}

// Works out the target's rip. Returns the port that the code there should get.
static Port handle_exit(Thread *thread) {
  if (thread->exit == EXIT_LOOKUP) return arrive(thread);
  void *exit = thread->exit < FIRST_HEAP_REFERENCE ? NULL : heap_pointer(thread->exit);
  ExitReason reason = exit ? *(uint8_t *)exit : EXIT_INTERRUPTED;
  if (reason == EXIT_ENTRY) {
    thread->registers.rip = ((Entry *)exit)->address;
    *recent_slot(thread, thread->registers.rip) = thread->exit;
    return arrive(thread);
  }
  engine_lock();
  if (reason == EXIT_HOT)
    leave_hot(thread, exit);
  else if (exit)
    leave_cut(thread, exit);
  else
    leave_interrupted(thread);
  engine_unlock();
  return PORT_JUMP;
}

static Port run_code(Thread *thread, CacheAddress code, bool is_timed) {
  if (is_timed) time_measure->resume(thread);
  parking_enter(thread);
  bool ran = switch_enter(code);
  if (is_timed) time_measure->pause(thread, PAUSE_EXIT);
  Port port = ran ? handle_exit(thread) : PORT_JUMP;
  step_outside(thread);
  if (thread->stepping.by_target) signals_finish_step(thread);
  return port;
}

static bool is_unchanged(TargetAddress address, const struct Emulated *emulated) {
  uint8_t now[MAX_INSTRUCTION_BYTES];
  size_t length = emulated->instruction.length;
  uint32_t rights = cpu_swap_key_rights(0);
  bool same = user_read(now, address, length) && memcmp(now, emulated->bytes, length) == 0;
  cpu_swap_key_rights(rights);
  return same;
}

static void tell_emulating(Thread *thread, const struct Emulated *emulated, int runs) {
  if (!emulated->note && !measures_emit_before) return;
  engine_lock();
  MEASURES_TELL(emulating, thread, emulated, runs);
  engine_unlock();
}

// The measure may change the thread's bank, so no flush may end, and renumber the counters, until this has.
static void run_taken_over(Thread *thread, const struct Emulated *emulated, uint32_t counter) {
  engine_lock();
  MEASURES_TELL(emulating, thread, emulated, 1);
  ++*counter_of(thread, counter);
  clock_add(thread, 1);
  place_measure->took_over(thread, emulated);
  engine_unlock();
  step_outside(thread);
  thread->registers.rip += emulated->instruction.length;
  if (thread->registers.flags & FLAG_TRAP) signals_raise_step(thread);
}

static void run_emulated(Thread *thread, Unit *unit, bool is_timed) {
  struct Emulated emulated = *unit->emulated;
  uint32_t counter = unit->first_counter;
  thread->stepping.by_target = false;
  bool stale = unit->changeable && !is_unchanged(unit->base, &emulated);
  if (stale) {
    engine_lock();
    invalidate_unit(unit);
    engine_unlock();
    step_outside(thread);
    return;
  }
  if (budget_is_spent(thread)) {
    engine_lock();
    budget_tell_spent(thread);
    engine_unlock();
  }
  if (emulated.note & NOTE_TAKEN_OVER) {
    run_taken_over(thread, &emulated, counter);
    return;
  }
  tell_emulating(thread, &emulated, 1);
  step_outside(thread);
  ++*counter_of(thread, counter);  // first, since it may end the process
  clock_add(thread, 1);
  if (is_timed) time_measure->resume(thread);
  bool ran = emulate(thread, &emulated.instruction, emulated.bytes);
  if (is_timed) time_measure->pause(thread, PAUSE_SYSCALL);
  if (ran) return;
  --*counter_of(thread, counter);
  clock_add(thread, -1);
  tell_emulating(thread, &emulated, -1);
}

static void fail_to_fetch(Thread *thread, FetchFault fault) {
  if (fault.signal == SIGILL) undecoded_warn(thread);
  signals_raise_fetch_fault(thread, fault.signal, fault.address);
}

static _Noreturn void dispatch_forever(Thread *thread, bool is_timed) {
  for (Port port = PORT_JUMP;;) {
    if (thread->steady.turn_is_spent) steady_end_turn(thread);
    while (thread->signal_pending) {
      signals_deliver(thread);
      port = PORT_JUMP;
    }
    if (thread->registers.flags & FLAG_TRAP) signals_start_step(thread);
    FetchFault fault = {0};
    Destination destination = find_recent(thread, port);
    if (!destination.unit) destination = find_or_translate(thread, port, &fault);
    port = PORT_JUMP;
    if (destination.code)
      port = run_code(thread, destination.code, is_timed);
    else if (destination.unit)
      run_emulated(thread, destination.unit, is_timed);
    else if (!emulate_vsyscall(thread))
      fail_to_fetch(thread, fault);
  }
}

// Flattened into two loops, so that a run without times does not test for them.
__attribute__((flatten)) void dispatch(Thread *thread) {
  if (time_measure) dispatch_forever(thread, true);
  dispatch_forever(thread, false);
}
