// Reads the kernel's list of mappings, and takes out what is known not to be the program's.
#include "measure/heap/roots.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "engine/cache/flush.h"
#include "engine/linux/user_memory.h"
#include "engine/process.h"
#include "measure/heap/calls.h"
#include "measure/heap/freed.h"
#include "measure/heap/glibc_arena.h"
#include "measure/heap/mappings.h"

extern const char __ehdr_start[], _end[];  // NOLINT(bugprone-reserved-identifier): defined by the linker

enum { RED_ZONE = 128, READ_BYTES = 1 << 16, MAX_DATA_BYTES = 64 << 20 };
enum { CONTROL_BLOCK_ROOT_BYTES = 16 };  // its own address, and that of the thread's table of TLS blocks

static Map ended_threads;  // by their FS base

void roots_bury_thread(const Thread *thread) {
  if (thread->clone_flags) map_put(&ended_threads, thread->registers.fs_base, thread->registers.general[RSP]);
}

void roots_revive_thread(const Thread *thread) { map_remove(&ended_threads, thread->registers.fs_base); }

// The caller frees the result, which ends in a NUL. NULL on failure.
static char *read_mappings(void) {
  long file = KERNEL(SYS_open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
  if (file < 0) return NULL;
  VECTOR(char) text = {0};
  long size;
  do {
    VECTOR_RESERVE(&text, text.count + READ_BYTES + 1);
    size = KERNEL(SYS_read, file, text.items + text.count, READ_BYTES);
    text.count += (size_t)MAX(size, 0);
  } while (size > 0);
  KERNEL(SYS_close, file);
  text.items[text.count] = 0;
  if (size < 0) VECTOR_FREE(&text);
  return text.items;
}

static bool is_device(const char *path) {
  return strncmp(path, "/dev/", 5) == 0 && strncmp(path, "/dev/zero", 9) != 0 && strncmp(path, "/dev/shm/", 9) != 0;
}

// A thread's stack is known by the guard page below it. What was made read-only after relocation lies just below the
// rest of its file's data.
static void parse_mappings(char *text, Roots *roots) {
  TargetAddress guard_end = 0;
  AddressRange read_only = {0};
  for (char *line; (line = strsep(&text, "\n")) && *line;) {
    AddressRange range = {.start = strtoull(line, &line, 16)};
    range.end = strtoull(line + 1, &line, 16);
    const char *rights = line + 1, *name = line + strcspn(line, "/[");
    bool is_read_only = strncmp(rights, "r--p", 4) == 0;
    ranges_add(&roots->mapped, range);
    if (rights[0] == 'r' && !is_device(name)) {
      ranges_add(&roots->readable, range);
      if (rights[1] == 'w' || (is_read_only && !*name)) ranges_add(&roots->roots, range);
      if (rights[1] == 'w' && *name == '/' && read_only.end == range.start) ranges_add(&roots->roots, read_only);
      if (rights[1] == 'w' && *name == '/' && rights[3] == 'p' && range.end - range.start <= MAX_DATA_BYTES)
        ranges_remove(&roots->roots, glibc_arena_find(range));
      if ((range.start == guard_end && !*name) || strcmp(name, "[stack]") == 0) VECTOR_PUSH(&roots->stacks, range);
    }
    guard_end = rights[0] == '-' && !*name ? range.end : 0;
    if (is_read_only && *name == '/') read_only = range;
  }
}

// Empty unless the address is in a stack.
static AddressRange stack_at(const Stacks *stacks, TargetAddress address) {
  size_t i = ranges_first_ending_after(&(Ranges){stacks->items, stacks->count, 0}, address);
  return i < stacks->count && stacks->items[i].start <= address ? stacks->items[i] : (AddressRange){0};
}

// Its control block lies at the top of its stack, above its thread-local variables.
static void drop_ended_thread(Roots *roots, TargetAddress control_block, TargetAddress rsp) {
  AddressRange stack = stack_at(&roots->stacks, rsp);
  if (control_block < rsp || control_block + CONTROL_BLOCK_ROOT_BYTES > stack.end ||
      *(const TargetAddress *)control_block != control_block)
    return;
  ranges_remove(&roots->roots, (AddressRange){stack.start, control_block});
  ranges_remove(&roots->roots,
                (AddressRange){control_block + CONTROL_BLOCK_ROOT_BYTES, ALIGN_UP(control_block + 1, PAGE)});
}

static void add_list(Roots *roots, TargetAddress list) {
  VECTOR_PUSH(&roots->registers, list);
  for (TargetAddress item; user_read(&item, list, sizeof item) && item; list += sizeof item)
    VECTOR_PUSH(&roots->registers, item);
}

// Returns the registers with which the program asked for the exec. All that it passed is still in use.
static const uint64_t *add_exec(Roots *roots, Thread *thread) {
  const uint64_t *call = thread->registers.general;
  bool has_folder = (uint32_t)call[RAX] == SYS_execveat;
  VECTOR_PUSH(&roots->registers, call[has_folder ? RSI : RDI]);
  add_list(roots, call[has_folder ? R10 : RSI]);
  add_list(roots, call[RDX]);
  if (!heap_calls_are_in_exec(thread)) return call;
  const uint64_t *asked = ((const ThreadHeap *)thread->heap)->at_exec.general;
  VECTOR_PUSH(&roots->registers, asked[RDI]);
  VECTOR_PUSH(&roots->registers, asked[RSI]);
  return asked;
}

// Only the allocator knows where the new block is, by its start or by that of its header.
static void add_moving(Roots *roots, TargetAddress address, uint64_t size, AddressRange own_stack) {
  enum { HEADER_BYTES = 16 };
  if (address % sizeof address || !blocks_can_hold(address) || (address >= own_stack.start && address < own_stack.end))
    return;
  for (TargetAddress start = address; start <= address + HEADER_BYTES; start += HEADER_BYTES)
    if (ranges_hold(&roots->readable, (AddressRange){start, start + size}))
      VECTOR_PUSH(&roots->moving, (AddressRange){start, start + size});
}

static void add_open_call(Roots *roots, Thread *thread, const OpenCall *call) {
  enum { MAX_ALLOCATOR_STACK_BYTES = 1 << 14 };
  uint64_t size = heap_call_moving_bytes(thread, call), word;
  if (!size) return;
  AddressRange stack = {call->rsp - MAX_ALLOCATOR_STACK_BYTES, call->rsp};
  stack.start = MAX(stack.start, stack_at(&roots->stacks, call->rsp).start);
  add_moving(roots, call->old_address, size, (AddressRange){0});
  add_moving(roots, call->mapped, size, stack);
  for (Register reg = RAX; reg <= R15; reg++) add_moving(roots, thread->registers.general[reg], size, stack);
  for (size_t i = 0; i < COUNT_OF(thread->parked); i++) add_moving(roots, thread->parked[i], size, stack);
  TargetAddress place = MAX(stack.start, thread->registers.general[RSP] - RED_ZONE);
  for (; place < stack.end && user_read(&word, place, sizeof word); place += sizeof word)
    add_moving(roots, word, size, stack);
}

// What a thread has done since it called exit(3) or execvp(3) would only bring stale copies of pointers to light. Nor
// does a call leave anything of its caller's in the other registers.
static void add_thread(Roots *roots, Thread *thread, Parting parting) {
  static const RegisterSet KEPT_BY_CALLS = 1 << RBX | 1 << RBP | 1 << RSP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15;
  const ThreadHeap *heap = thread->heap;
  const uint64_t *registers = thread->registers.general;
  if (parting == PARTING_EXIT && heap->at_exit.general[RSP]) registers = heap->at_exit.general;
  if (parting == PARTING_EXEC) registers = add_exec(roots, thread);
  bool exits = parting == PARTING_EXIT || registers != thread->registers.general;
  for (Register reg = RAX; reg <= R15; reg++)
    if (!exits || (KEPT_BY_CALLS >> reg & 1)) VECTOR_PUSH(&roots->registers, registers[reg]);
  VECTOR_PUSH(&roots->registers, thread->registers.fs_base);
  for (size_t i = 0; thread->in_cache && i < COUNT_OF(thread->parked); i++)
    VECTOR_PUSH(&roots->registers, thread->parked[i]);
  for (size_t i = 0; heap && i < heap->open_count; i++) add_open_call(roots, thread, &heap->open[i]);
  AddressRange stack = stack_at(&roots->stacks, registers[RSP]);
  if (stack.end && cache_is_left_by(thread))  // or else its rsp is not known
    ranges_remove(&roots->roots, (AddressRange){stack.start, registers[RSP] - (exits ? 0 : RED_ZONE)});
}

static void drop_engine(Ranges *ranges) {
  static const Zone zones[] = {ZONE_THREADS, ZONE_HEAP, ZONE_PRIVATE, ZONE_RAW, ZONE_CACHE};
  for (size_t i = 0; i < COUNT_OF(zones); i++) {
    TargetAddress start = (TargetAddress)zone_start(zones[i]);
    ranges_remove(ranges, (AddressRange){start, start + zone_size(zones[i])});
  }
  ranges_remove(ranges, (AddressRange){(TargetAddress)__ehdr_start, (TargetAddress)_end});
}

bool roots_find(Thread *ending, Parting parting, Roots *roots) {
  *roots = (Roots){0};
  char *text = read_mappings();
  if (!text) return false;
  parse_mappings(text, roots);
  free(text);
  drop_engine(&roots->roots);
  drop_engine(&roots->readable);
  VECTOR_EACH(range, mappings_of_allocators()) ranges_remove(&roots->roots, *range);
  for (const MapSlot *slot = ended_threads.slots; slot < ended_threads.slots + ended_threads.capacity; slot++)
    if (slot->value) drop_ended_thread(roots, slot->key, slot->value);
  EACH_THREAD(thread) add_thread(roots, thread, thread == ending ? parting : PARTING_SIGNAL);
  return true;
}

// A stack, or memory that has been mapped again, has had other uses since.
bool roots_is_stale(const Roots *roots, TargetAddress address) {
  return freed_has(address) && !mappings_was_unmapped(address) && !stack_at(&roots->stacks, address).end;
}

void roots_free(Roots *roots) {
  VECTOR_FREE(&roots->mapped);
  VECTOR_FREE(&roots->readable);
  VECTOR_FREE(&roots->roots);
  VECTOR_FREE(&roots->stacks);
  VECTOR_FREE(&roots->registers);
  VECTOR_FREE(&roots->moving);
}
