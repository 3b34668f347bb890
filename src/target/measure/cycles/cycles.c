// Joins the parts of the model to the engine's events.
#include "measure/cycles/cycles.h"

#include <sys/mman.h>

#include "base/kernel.h"
#include "engine/lock.h"
#include "measure/cycles/accounts.h"
#include "measure/cycles/branches.h"
#include "measure/cycles/first_level.h"
#include "measure/cycles/hierarchy.h"
#include "measure/cycles/lookups.h"
#include "measure/cycles/pages.h"
#include "measure/cycles/system.h"

enum { CORE_BYTES = ALIGN_UP(sizeof(Core), PAGE) };

static Map started;  // threads that have a core

static void thread_started(Thread *thread) {
  Core *core = core_of(thread);
  if (!layout_map(core, CORE_BYTES, PROT_READ | PROT_WRITE)) engine_die("out of memory for a thread's caches");
  map_put(&started, (uintptr_t)thread, 1);
  first_level_start(&core->code, shape_of(CACHE_L1I));
  first_level_start(&core->data, shape_of(CACHE_L1D));
  pages_begin_thread(core);
}

static void thread_ended(Thread *thread) {
  if (!map_get(&started, (uintptr_t)thread)) return;
  map_remove(&started, (uintptr_t)thread);
  accounts_close(&core_of(thread)->accounts);
  KERNEL(SYS_munmap, core_of(thread), CORE_BYTES);
}

static void thread_forked(Thread *thread) {
  accounts_close(&core_of(thread)->accounts);
  accounts_forget_guesses(&core_of(thread)->accounts);
  pages_inherit();
  hierarchy_drop_pages(core_of(thread));
}

static void tree_renewing(Thread *thread) { accounts_forget_nodes(&core_of(thread)->accounts); }

static void emulating(Thread *thread, const struct Emulated *emulated, int runs) {
  Site *site = &core_of(thread)->call;
  *site = (Site){thread->registers.rip, emulated->mapping, .kind = USE_FETCH};
  if (runs > 0) hierarchy_sweep(thread, site, site->address, site->address + emulated->instruction.length - 1);
  if (emulated->instruction.flow == FLOW_SYSCALL) system_begin_call(thread, site, runs);
}

static void syscall_returned(Thread *thread, long number, long result) {
  system_end_call(thread, &core_of(thread)->call, number, result);
}

static void emit_certain(Assembler *a, Located instruction) {
  lookups_emit(a, instruction);
  branches_emit(a, instruction);
}

void cycles_empty_caches(Thread *thread) { hierarchy_empty(core_of(thread)); }

const Measure *cycles_measure(void) {
  static const Measure measure = {.thread_started = thread_started,
                                  .thread_lost = thread_ended,
                                  .thread_forked = thread_forked,
                                  .thread_ended = thread_ended,
                                  .syscall_returned = syscall_returned,
                                  .tree_renewing = tree_renewing,
                                  .emit_after = lookups_emit_after,
                                  .cut = lookups_cut,
                                  .emulating = emulating,
                                  .emit_certain = emit_certain,
                                  .emit_target = branches_emit_target};
  if (!geometry_is_sound(&run.plan.geometry)) engine_die("the program has written over the raw file's header");
  hierarchy_start();
  return &measure;
}
