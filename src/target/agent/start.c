// Starts the agent, and carries out what `record` asks of it.
#include <sys/mman.h>
#include <sys/param.h>

#include "agent/counters.h"
#include "agent/log.h"
#include "agent/modules.h"
#include "agent/patches.h"
#include "agent/system.h"
#include "agent/threads.h"
#include "agent/traps.h"

enum { REHEARSAL_ROUNDS = 16, REHEARSAL_CALLS = 16 };

Agent agent;

// What a hook adds to the time of the call that it is in, in the round that was least disturbed.
static uint64_t measure_hook(void) {
  Timeable timeable = {.function = &timeable};
  const Site sites[] = {{RAW_SITE_ENTER, .timeable = &timeable}, {RAW_SITE_RETURN, .timeable = &timeable}};
  const RawLink link = {(uintptr_t)agent_hook, (uintptr_t)sites, .is_locked = 0};
  agent.is_rehearsal = true;
  threads_start();
  uint64_t least = UINT64_MAX;
  for (int round = 0; round < REHEARSAL_ROUNDS; round++) {
    uint64_t start = raw_read_ticks();
    for (uint32_t i = 0; i < 2 * REHEARSAL_CALLS; i++) agent_try_hook(i % 2, &link);
    uint64_t ticks = raw_read_ticks() - start;
    least = MIN(least, ticks);
  }
  threads_free();
  agent.is_rehearsal = false;
  return least / (2UL * REHEARSAL_CALLS);
}

static void *map_marker(void) {
  char name[64];
  text_put_number(text_put(name, agent.is_guest ? RAW_GUEST_MARKER : RAW_AGENT_MARKER), (uintptr_t)&agent_image, 16);
  long file = KERNEL(SYS_memfd_create, name, MFD_CLOEXEC);
  if (file < 0) return NULL;
  long marker = KERNEL(SYS_mmap, 0, RAW_PAGE, PROT_NONE, MAP_PRIVATE, file, 0);
  KERNEL(SYS_close, file);
  return kernel_failed(marker) ? NULL : (void *)marker;
}

static void release(void) {
  if (agent.unforked) threads_free();
  traps_end();
  modules_free();
  log_close();
  system_unmap(agent.unforked, sizeof *agent.unforked);
  system_unmap(agent.marker, RAW_PAGE);
}

// Nobody would detach from the child of an attached process, so it does that itself.
static void begin_child(void) {
  if (agent.is_guest) {
    agent.is_stopped = true;
    agent.process = NULL;
    patches_leave_child();
    return;
  }
  threads_forked();
  counters_forked();
  log_forked();
}

long agent_start(const char *raw_path, RawOrigin origin, uint32_t parent, RawMappingHook *mapped) {
  agent.marker = map_marker();
  agent.begin_child = begin_child;
  agent.unforked = system_map(sizeof *agent.unforked);
  long result = agent.unforked ? KERNEL(SYS_madvise, agent.unforked, sizeof *agent.unforked, MADV_WIPEONFORK) : -ENOMEM;
  if (agent.unforked) agent.unforked->is_known = true;
  if (!result) result = raw_path ? log_open(raw_path, mapped) : -ENOENT;
  agent.is_stopped = result;
  if (result) return result;
  agent.recording = agent.writer.header->plan;
  agent.hook_ticks = measure_hook();
  threads_start();
  lock_take();
  log_start_process(origin, parent);
  lock_release();
  return 0;
}

static bool accept_mapping(long result, size_t size) {
  (void)result;
  (void)size;
  return true;
}

static long start(RawRequest *request) {
  agent.is_guest = request->kind == RAW_REQUEST_ATTACH;
  long result = agent_start(request->raw_path, request->origin, request->parent, accept_mapping);
  if (result) {
    release();
    return result;
  }
  lock_take();
  modules_update();
  lock_release();
  for (uint32_t i = 0; i < request->place_count; i++) request->places[i] = patches_move_in(request->places[i]);
  return 0;
}

// Every other thread is stopped, so the lock is not needed; but one of them may be patching a library.
static long detach(RawRequest *request) {
  bool is_own = agent.unforked->is_known;  // else this is a child, and the log is its parent's
  if (agent.unforked->lock_owner) return -EAGAIN;
  if (is_own && agent.process && agent.process->end != RAW_END_DETACHED) {
    threads_end(true);
    agent.process->end = RAW_END_DETACHED;
  }
  agent.is_stopped = true;
  for (uint32_t i = 0; i < request->place_count; i++)
    if (patches_confuse(request->places[i])) return -EAGAIN;
  for (uint32_t i = 0; i < request->place_count; i++) request->places[i] = patches_move_out(request->places[i]);
  patches_remove();
  for (uint32_t i = 0; i < request->place_count; i++)
    if (patches_hold(request->places[i])) return -EAGAIN;
  release();
  return 0;
}

__attribute__((used)) long serve(RawRequest *request) {
  return request->kind == RAW_REQUEST_DETACH ? detach(request) : start(request);
}
