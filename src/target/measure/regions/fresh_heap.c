// Empties the free lists size by size, the largest first, since what is left of a split chunk is smaller.
#include "measure/regions/fresh_heap.h"

#include <string.h>

#include "base/memory.h"
#include "engine/code_map.h"
#include "engine/cpu.h"
#include "engine/linux/syscall.h"
#include "engine/linux/user_memory.h"
#include "engine/reuse/kept.h"
#include "measure/regions/places.h"
#include "raw/harness.h"

// A chunk's size is in the word before its memory, with flags in its low bits. Threads cache chunks up to LARGEST.
enum { WORD = 8, GRAIN = 16, SMALLEST = 32, LARGEST = 1040, MAX_CALLS = 1 << 20, LANDING_REACH = 8192 };

static KEPT TargetAddress malloc_entry;
static KEPT uint32_t malloc_mapping;

static struct {
  unsigned last_stage;
  TargetAddress landing;  // 0 unless it is under way
  Registers registers;
  void *vector_state;
  uint64_t size;      // of the chunks that are being taken
  uint32_t from_top;  // how many in a row; the first may have been a free one beside the top
  uint32_t calls;
} work;

static uint32_t mapping_at(TargetAddress address) {
  CodeSpan span;
  return code_map_span(address, &span) == 0 ? span.id : 0;
}

void fresh_heap_set_malloc(TargetAddress entry) { malloc_mapping = mapping_at(malloc_entry = entry); }

// An image may know it from a run with other libraries.
static bool has_malloc(void) { return malloc_mapping && mapping_at(malloc_entry) == malloc_mapping; }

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

// Inserted code may overwrite a register that the program will not read, so malloc must return to a place where its
// result is alive. The byte of a `ret` inside another instruction is one, and nothing else goes there.
static TargetAddress find_landing(void) {
  uint8_t code[LANDING_REACH];
  const uint8_t *move = user_read(code, malloc_entry, sizeof code) ? memmem(code, sizeof code, "\x89\xc3", 2) : NULL;
  return move ? malloc_entry + (TargetAddress)(move + 1 - code) : 0;
}

// A size of 0 ends the work.
static void call_malloc(Thread *thread, uint64_t size) {
  TargetAddress rsp = work.registers.general[RSP] - 2UL * WORD;
  if (size && user_write(rsp, &work.landing, WORD)) {
    thread->registers.general[RSP] = rsp;
    thread->registers.general[RDI] = size - WORD;
    thread->registers.rip = malloc_entry;
    return;
  }
  thread->registers = work.registers;
  memcpy(thread->vector_state, work.vector_state, cpu.vector_state_bytes);
  free(work.vector_state);
  work = (typeof(work)){.last_stage = work.last_stage};
}

bool fresh_heap_begin(Thread *thread, unsigned stage) {
  if (stage <= work.last_stage || !has_malloc() || thread->clone_flags || !(work.landing = find_landing()))
    return false;
  places_add(work.landing, RAW_HOOK_RETURN);
  work.last_stage = stage;
  work.registers = thread->registers;
  work.vector_state = memcpy(heap_private(1, cpu.vector_state_bytes), thread->vector_state, cpu.vector_state_bytes);
  call_malloc(thread, work.size = LARGEST);
  return true;
}

bool fresh_heap_go_on(Thread *thread) {
  if (thread->registers.rip != work.landing) return false;
  call_malloc(thread, next_size(thread->registers.general[RAX]));
  return true;
}
