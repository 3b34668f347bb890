// The first probe that runs in a rewritten file finds the process's agent, or makes one. This runs in the file's own
// image, so it may use no variable.
#include <sys/mman.h>

#include "agent/agent.h"
#include "agent/system.h"

static const RawAgent *find_agent(void) {
  const RawAgent *found = NULL;
  Contents maps = system_read("/proc/thread-self/maps");
  for (Mapping mapping = {.rest = maps.text}; !found && mapping_next(&mapping);) {
    const char *digits = text_after(mapping.path, "/memfd:" RAW_AGENT_MARKER);
    const RawAgent *other = digits ? (const RawAgent *)text_take_number(&digits, 16) : NULL;
    if (kernel_can_read((uintptr_t)other) && memcmp(other, &agent_image, sizeof *other) == 0) found = other;
  }
  contents_free(&maps);
  return found;
}

// A copy, since the file may be unloaded while others still need the agent.
static const RawAgent *make_agent(const RawPayload *payload) {
  RawAgent *copy = system_map(agent_image.memory_size);
  if (!copy) return NULL;
  memcpy(copy, &agent_image, payload->plan - payload->agent);
  return KERNEL(SYS_mprotect, copy, copy->code_size, PROT_READ | PROT_EXEC) == 0 ? copy : NULL;
}

__attribute__((used)) void boot(RawLink *link) {
  uint64_t mask = system_set_mask(UINT64_MAX);
  while (__atomic_exchange_n(&link->is_locked, true, __ATOMIC_ACQUIRE)) KERNEL(SYS_sched_yield);
  if (!link->hook) {
    const RawAgent *host = find_agent();
    if (!host) host = make_agent((const RawPayload *)((uint8_t *)link - link->payload_distance));
    if (host) ((void (*)(RawLink *))((uintptr_t)host + host->adopt))(link);
    if (!link->hook) link->hook = (uintptr_t)agent_no_hook;
  }
  __atomic_store_n(&link->is_locked, false, __ATOMIC_RELEASE);
  system_set_mask(mask);
}
