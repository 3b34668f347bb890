// Reads the kernel's list of mappings, and takes out what is known not to be the program's.
#include "measure/heap/roots.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "engine/process.h"
#include "measure/heap/calls.h"

enum { RED_ZONE = 128, READ_BYTES = 1 << 16 };
enum { CONTROL_BLOCK_ROOT_BYTES = 16 };  // its own address, and that of the thread's table of TLS blocks

static Ranges of_allocators, unmapped;
static Map ended_threads;  // by their FS base

void roots_note_mapping(TargetAddress start, TargetAddress end, bool is_allocators) {
  (is_allocators ? ranges_add : ranges_remove)(&of_allocators, (AddressRange){start, end});
}

void roots_note_unmapping(TargetAddress start, TargetAddress end) {
  ranges_remove(&of_allocators, (AddressRange){start, end});
  ranges_add(&unmapped, (AddressRange){start, end});
}

bool roots_was_unmapped(TargetAddress address) { return ranges_hold(&unmapped, (AddressRange){address, address + 1}); }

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

typedef VECTOR(AddressRange) Stacks;  // unlike Ranges, neighbours stay apart

static bool is_device(const char *path) {
  return strncmp(path, "/dev/", 5) == 0 && strncmp(path, "/dev/zero", 9) != 0 && strncmp(path, "/dev/shm/", 9) != 0;
}

// A thread's stack is known by the guard page below it.
static void parse_mappings(char *text, Roots *roots, Stacks *stacks) {
  TargetAddress guard_end = 0;
  for (char *line; (line = strsep(&text, "\n")) && *line;) {
    AddressRange range = {.start = strtoull(line, &line, 16)};
    range.end = strtoull(line + 1, &line, 16);
    const char *rights = line + 1, *name = line + strcspn(line, "/[");
    if (rights[0] == 'r' && !is_device(name)) {
      ranges_add(&roots->readable, range);
      if (rights[1] == 'w') ranges_add(&roots->roots, range);
      if ((range.start == guard_end && !*name) || strcmp(name, "[stack]") == 0) VECTOR_PUSH(stacks, range);
    }
    guard_end = rights[0] == '-' && !*name ? range.end : 0;
  }
}

// Empty unless the address is in a stack.
static AddressRange stack_at(const Stacks *stacks, TargetAddress address) {
  size_t i = ranges_first_ending_after(&(Ranges){stacks->items, stacks->count, 0}, address);
  return i < stacks->count && stacks->items[i].start <= address ? stacks->items[i] : (AddressRange){0};
}

// Its control block lies at the top of its stack, above its thread-local variables.
static void drop_ended_thread(Roots *roots, const Stacks *stacks, TargetAddress control_block, TargetAddress rsp) {
  AddressRange stack = stack_at(stacks, rsp);
  if (control_block < rsp || control_block + CONTROL_BLOCK_ROOT_BYTES > stack.end ||
      *(const TargetAddress *)control_block != control_block)
    return;
  ranges_remove(&roots->roots, (AddressRange){stack.start, control_block});
  ranges_remove(&roots->roots,
                (AddressRange){control_block + CONTROL_BLOCK_ROOT_BYTES, ALIGN_UP(control_block + 1, PAGE)});
}

// What a thread has done since it called exit(3) would only bring stale copies of pointers to light. Nor does a call
// leave anything of its caller's in the other registers.
static void add_thread(Roots *roots, const Stacks *stacks, const Thread *thread, bool exits) {
  static const RegisterSet KEPT_BY_CALLS = 1 << RBX | 1 << RBP | 1 << RSP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15;
  const ThreadHeap *heap = thread->heap;
  const uint64_t *registers = exits && heap->at_exit.general[RSP] ? heap->at_exit.general : thread->registers.general;
  for (Register reg = RAX; reg <= R15; reg++)
    if (!exits || (KEPT_BY_CALLS >> reg & 1)) VECTOR_PUSH(&roots->registers, registers[reg]);
  VECTOR_PUSH(&roots->registers, thread->registers.fs_base);
  AddressRange stack = stack_at(stacks, registers[RSP]);
  if (stack.end && !thread->in_cache)  // or else its rsp is not known
    ranges_remove(&roots->roots, (AddressRange){stack.start, registers[RSP] - (exits ? 0 : RED_ZONE)});
}

static AddressRange zones(Zone first, Zone last) {
  return (AddressRange){(TargetAddress)zone_start(first), (TargetAddress)zone_start(last) + zone_size(last)};
}

bool roots_find(const Thread *ending, bool exits, Roots *roots) {
  *roots = (Roots){0};
  char *text = read_mappings();
  if (!text) return false;
  Stacks stacks = {0};
  parse_mappings(text, roots, &stacks);
  free(text);
  ranges_remove(&roots->roots, zones(ZONE_TOOLS, ZONE_RAW));
  ranges_remove(&roots->roots, zones(ZONE_CACHE, ZONE_CACHE));
  VECTOR_EACH(range, &of_allocators) ranges_remove(&roots->roots, *range);
  for (const MapSlot *slot = ended_threads.slots; slot < ended_threads.slots + ended_threads.capacity; slot++)
    if (slot->value) drop_ended_thread(roots, &stacks, slot->key, slot->value);
  EACH_THREAD(thread) add_thread(roots, &stacks, thread, exits && thread == ending);
  VECTOR_FREE(&stacks);
  return true;
}

void roots_free(Roots *roots) {
  VECTOR_FREE(&roots->readable);
  VECTOR_FREE(&roots->roots);
  VECTOR_FREE(&roots->registers);
}
