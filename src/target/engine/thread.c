// Makes, lists and reuses thread areas.
#include "engine/thread.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/cpu.h"
#include "engine/offsets.h"

static_assert(offsetof(Thread, registers) == THREAD_REGISTERS, "see offsets.h");
static_assert(offsetof(Thread, registers.flags) == THREAD_FLAGS, "see offsets.h");
static_assert(offsetof(Thread, registers.fs_base) == THREAD_FS_BASE, "see offsets.h");
static_assert(offsetof(Thread, engine_rsp) == THREAD_ENGINE_RSP, "see offsets.h");
static_assert(offsetof(Thread, resume) == THREAD_RESUME, "see offsets.h");
static_assert(offsetof(Thread, vector_state) == THREAD_VECTOR_STATE, "see offsets.h");
static_assert(offsetof(Thread, exit) == THREAD_EXIT, "see offsets.h");
static_assert(offsetof(Thread, signal_pending) == THREAD_SIGNAL_PENDING, "see offsets.h");
static_assert(offsetof(Thread, area_busy) == THREAD_AREA_BUSY, "see offsets.h");
static_assert(offsetof(Thread, in_callout) == THREAD_IN_CALLOUT, "see offsets.h");
static_assert(offsetof(Thread, self) == THREAD_SELF, "see offsets.h");

enum { SIGNAL_STACK_BYTES = 64 << 10 };

static Thread *live, *released;
static size_t areas_taken;

static uint8_t *area_of(Thread *thread) { return (uint8_t *)thread - THREAD_STACKS_BYTES; }

Thread *thread_at(const void *address) {
  uint8_t *zone = zone_start(ZONE_THREADS);
  return (Thread *)(zone + ALIGN_DOWN((size_t)((const uint8_t *)address - zone), THREAD_AREA_BYTES) +
                    THREAD_STACKS_BYTES);
}

uint8_t *thread_engine_stack_top(Thread *thread) { return (uint8_t *)thread - SIGNAL_STACK_BYTES; }

stack_t thread_signal_stack(Thread *thread) {
  return (stack_t){.ss_sp = thread_engine_stack_top(thread), .ss_size = SIGNAL_STACK_BYTES};
}

Thread *thread_first(void) { return live; }

static Thread *reuse_area(void) {
  for (Thread **link = &released; *link; link = &(*link)->next) {
    Thread *thread = *link;
    if (__atomic_load_n(&thread->area_busy, __ATOMIC_ACQUIRE)) continue;
    *link = thread->next;
    Bank bank = thread->bank, *parked_banks = thread->parked_banks;
    memset(thread, 0, offsetof(Thread, ring));
    memset(&thread->in_cache, 0, sizeof *thread - offsetof(Thread, in_cache));
    thread->bank = bank;
    thread->parked_banks = parked_banks;
    return thread;
  }
  return NULL;
}

uint8_t *thread_take_area(void) {
  if ((areas_taken + 1) * THREAD_AREA_BYTES > zone_size(ZONE_THREADS)) return NULL;
  return zone_start(ZONE_THREADS) + zone_size(ZONE_THREADS) - ++areas_taken * THREAD_AREA_BYTES;
}

static Thread *map_area(void) {
  size_t size = ALIGN_UP(THREAD_STACKS_BYTES + sizeof(Thread) + cpu.vector_state_bytes, PAGE);
  assert(size <= THREAD_STACKS_BYTES + THREAD_COUNTERS);
  uint8_t *area = thread_take_area();
  return area && layout_map(area, size, PROT_READ | PROT_WRITE) ? thread_at(area) : NULL;
}

Thread *thread_new(struct Process *process) {
  Thread *thread = reuse_area();
  if (!thread) thread = map_area();
  if (!thread) return NULL;
  thread->self = thread;
  thread->vector_state = (uint8_t *)(thread + 1);
  thread->area_busy = 1;
  memset(&thread->budget, 0xff, sizeof thread->budget);
  thread->alternate_stack.ss_flags = SS_DISABLE;
  thread->process = process;
  thread->next = live;
  if (live) live->previous = thread;
  live = thread;
  return thread;
}

void thread_release(Thread *thread) {
  heap_wipe(thread->exec_memory);
  *(thread->previous ? &thread->previous->next : &live) = thread->next;
  if (thread->next) thread->next->previous = thread->previous;
  thread->next = released;
  released = thread;
}

static void unmap_all_but(Thread *list, const Thread *kept) {
  for (Thread *next; list; list = next) {
    next = list->next;
    if (list != kept) KERNEL(SYS_munmap, area_of(list), THREAD_AREA_BYTES);
  }
}

void thread_keep_only(Thread *thread) {
  unmap_all_but(live, thread);
  unmap_all_but(released, thread);
  live = thread;
  released = thread->next = thread->previous = NULL;
}
