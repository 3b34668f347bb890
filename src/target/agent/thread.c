// Each Thread has memory of its own, so that allocation needs no lock.
#include "agent/thread.h"

#include <sys/param.h>

#include "agent/log.h"
#include "agent/system.h"
#include "base/memory.h"

enum { MAX_USUAL_BLOCK_BYTES = 1 << 20 };

static _Noreturn void abandon(Thread *thread) {
  uint64_t *registers = thread->registers;
  log_give_up();
  thread->registers = NULL;
  agent_leave_hook(registers);
}

void *thread_allocate(Thread *thread, size_t size) {
  size = ALIGN_UP(size, sizeof(uint64_t));
  if (size > (size_t)(thread->free_end - thread->free)) {
    size_t usual = thread->blocks ? MIN(2 * thread->blocks->size, MAX_USUAL_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
    size_t room = MAX(usual, raw_whole_pages(sizeof(Block) + size));
    Block *block = system_map(room);
    if (!block) abandon(thread);
    *block = (Block){thread->blocks, room};
    thread->blocks = block;
    thread->free = (uint8_t *)(block + 1);
    thread->free_end = (uint8_t *)block + room;
  }
  thread->was_slow = true;
  thread->free += size;
  return thread->free - size;
}

void *thread_reserve(Thread *thread, RawType type, size_t size) {
  if (agent.is_rehearsal) return thread_allocate(thread, size);
  thread->was_slow = true;
  lock_take();
  void *record = log_reserve(type, size);
  if (record) return record;
  lock_release();
  uint64_t *registers = thread->registers;
  thread->registers = NULL;
  agent_leave_hook(registers);
}

void thread_publish(RawRecord *record, size_t size) {
  if (agent.is_rehearsal) return;
  log_publish(record, size);
  lock_release();
}
