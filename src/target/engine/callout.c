// The cache's side of a callout, and the rest of the context switch for those that need it.
#include "engine/callout.h"

#include "engine/cache/cache.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/switch.h"

typedef struct {
  int32_t function;  // see distance_to
  uint32_t argument;
} Call;

// The engine moves from process to process, but its code may be reused.
static int32_t distance_to(Callout *function) { return (int32_t)((intptr_t)function - (intptr_t)switch_callout); }

__attribute__((target("general-regs-only"))) static void call_in_pause(Thread *thread, uint32_t reference) {
  time_measure->pause(thread, PAUSE_CALLOUT);
  const Call *call = heap_pointer(reference);
  ((Callout *)((intptr_t)switch_callout + call->function))(thread, call->argument);
  time_measure->resume(thread);
}

void emit_callout(Emitter *e, Callout *function, uint32_t argument) {
  if (time_measure) {
    argument = heap_reference(arena_copy(&cache.arena, &(Call){distance_to(function), argument}, sizeof(Call)));
    function = call_in_pause;
  }
  Memory target_rsp = at_gs(offsetof(Thread, registers.general[RSP]));
  emit_store(e, target_rsp, RSP);
  emit_load(e, RSP, at_gs(offsetof(Thread, engine_rsp)));
  emit_push_constant(e, (int32_t)argument);
  emit_push_constant(e, distance_to(function));
  emit_call(e, cache.callout);
  emit_load(e, RSP, target_rsp);
}

__attribute__((target("general-regs-only"))) void callout_lock(Thread *thread) {
  if (!thread->in_callout || thread->in_callout++ > 1) return;
  switch_save_vectors();
  engine_lock();
}

__attribute__((target("general-regs-only"))) void callout_unlock(Thread *thread) {
  if (!thread->in_callout || --thread->in_callout > 1) return;
  engine_unlock();
  switch_load_vectors();
}
