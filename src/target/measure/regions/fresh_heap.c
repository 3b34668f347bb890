// Empties the free lists size by size, the largest first, since what is left of a split chunk is smaller.
#include "measure/regions/fresh_heap.h"

#include <string.h>

#include "base/memory.h"
#include "engine/cpu.h"
#include "engine/linux/syscall.h"
#include "engine/linux/user_memory.h"
#include "engine/reuse/kept.h"
#include "x86/emit.h"

// A chunk's size is in the word before its memory, with flags in its low bits. Threads cache chunks up to LARGEST.
enum { WORD = 8, GRAIN = 16, SMALLEST = 32, LARGEST = 1040, MAX_CALLS = 1 << 20 };

static KEPT TargetAddress malloc_entry;

static struct {
  bool is_over;
  Registers registers;
  void *vector_state;  // NULL unless it is under way
  uint64_t size;       // of the chunks that are being taken
  uint32_t from_top;   // how many in a row; the first may have been a free one beside the top
  uint32_t calls;
} work;

void fresh_heap_set_malloc(TargetAddress entry) { malloc_entry = entry; }

static uint64_t size_of(TargetAddress memory) {
  uint64_t word;
  return user_read(&word, memory - WORD, WORD) ? word & ~(uint64_t)(GRAIN - 1) : 0;
}

// 0 unless the top follows the chunk.
static uint64_t top_size_after(TargetAddress memory) {
  TargetAddress next = memory + size_of(memory);
  return next - GRAIN + size_of(next) == memory_break() ? size_of(next) : 0;
}

// The size of the chunk to take after this one, or 0.
static uint64_t next_size(TargetAddress memory) {
  if (!work.size || memory > memory_break() || !size_of(memory) || ++work.calls == MAX_CALLS) return 0;
  uint64_t top = top_size_after(memory);
  work.from_top = top ? work.from_top + 1 : 0;
  if (work.from_top < 2 || top < LARGEST + 2 * SMALLEST) return work.size;
  work.from_top = 0;
  work.size = work.size > SMALLEST ? work.size - GRAIN : 0;
  return work.size ? work.size : top - SMALLEST;
}

static bool call_malloc(Thread *thread, uint64_t size) {
  TargetAddress rsp = work.registers.general[RSP] - 2 * WORD;
  if (!size || !user_write(rsp, &work.registers.rip, WORD)) return false;
  thread->registers.general[RSP] = rsp;
  thread->registers.general[RDI] = size - WORD;
  thread->registers.rip = malloc_entry;
  return true;
}

bool fresh_heap_step(Thread *thread) {
  if (work.is_over || !malloc_entry || thread->clone_flags) return false;
  bool begins = !work.vector_state;
  if (begins) {
    work.registers = thread->registers;
    work.vector_state = memcpy(memory_zeroed(1, cpu.vector_state_bytes), thread->vector_state, cpu.vector_state_bytes);
    work.size = LARGEST;
  }
  if (call_malloc(thread, begins ? work.size : next_size(thread->registers.general[RAX]))) return true;
  thread->registers = work.registers;
  memcpy(thread->vector_state, work.vector_state, cpu.vector_state_bytes);
  free(work.vector_state);
  work.is_over = true;
  return false;
}
