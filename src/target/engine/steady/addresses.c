// Places mappings downwards in the highest gap that fits, as the kernel does, and passes each choice as a hint.
#include "engine/steady/addresses.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>

#include "base/kernel.h"
#include "base/map.h"
#include "engine/lock.h"
#include "engine/steady/notes.h"
#include "engine/steady/shared_memory.h"

extern const uint8_t vdso_image[], vdso_image_end[];

enum { HUGE_PAGE = 2 << 20, STACK_HEAD_BYTES = 16 << 10, STACK_START_BYTES = 32 << 10 };

// These lie just below where the kernel usually puts libraries, and so where sanitizers expect a program's memory.
static const TargetAddress STACK_POINTER = 0x7ef800000000 - STACK_HEAD_BYTES;
static const AddressRange USUAL_ZONE = {0x660000000000, 0x7ef000000000};
static const AddressRange LOW_ZONE = {0x40000000, 0x80000000};  // for MAP_32BIT
static const TargetAddress USER_END = 0x7ffffffff000;

static Ranges used;
static Map segment_sizes;  // by address
static TargetAddress last_break;

static AddressRange pages_at(TargetAddress start, size_t size) {
  return (AddressRange){start, start + ALIGN_UP(size, PAGE)};
}

void addresses_add(TargetAddress start, size_t size) { ranges_add(&used, pages_at(start, size)); }

bool addresses_are_used(AddressRange range) { return ranges_overlap(&used, range); }

static bool map_exactly(TargetAddress start, size_t size, int protection, int flags) {
  flags |= MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  return !kernel_failed(KERNEL(SYS_mmap, start, size, protection, flags, -1, 0));
}

// The page above the usual zone.
TargetAddress addresses_map_vdso(void) {
  if (!map_exactly(USUAL_ZONE.end, PAGE, PROT_READ | PROT_WRITE, 0)) return 0;
  memcpy((void *)USUAL_ZONE.end, vdso_image, (size_t)(vdso_image_end - vdso_image));
  KERNEL(SYS_mprotect, USUAL_ZONE.end, PAGE, PROT_READ | PROT_EXEC);
  addresses_add(USUAL_ZONE.end, PAGE);
  return USUAL_ZONE.end;
}

// All but the head of what is above is a mapping of its own, so the stack's end and its room to grow are always the
// same.
TargetAddress addresses_map_stack(size_t size) {
  TargetAddress low = STACK_POINTER - STACK_START_BYTES, end = STACK_POINTER + STACK_HEAD_BYTES;
  if (!map_exactly(low, end - low, PROT_READ | PROT_WRITE, MAP_GROWSDOWN) ||
      !map_exactly(end, size, PROT_READ | PROT_WRITE, 0)) {
    steady_note(RAW_VARIES_ADDRESSES);
    return 0;
  }
  addresses_add(low, end - low + size);
  return STACK_POINTER;
}

static bool is_free(TargetAddress start, size_t size) {
  return start < USER_END && size <= USER_END - start && !addresses_are_used(pages_at(start, size));
}

// Takes the pages at `wanted` if they are free, or else others. Returns 0 if there are none.
static TargetAddress take(TargetAddress wanted, size_t size, AddressRange zone) {
  engine_lock();
  TargetAddress start = ALIGN_DOWN(wanted, PAGE);
  bool is_too_high = zone.end == LOW_ZONE.end && start + size > zone.end;
  if (!start || is_too_high || !is_free(start, size))
    start =
        size < USER_END ? ranges_find_gap(&used, zone, ALIGN_UP(size, PAGE), size % HUGE_PAGE ? PAGE : HUGE_PAGE) : 0;
  if (start) addresses_add(start, size);
  engine_unlock();
  return start;
}

// Gives back what was taken, if anything, and notes what the kernel made.
static long settle(const Syscall *call, TargetAddress taken, size_t size, long result) {
  if (!kernel_failed(result)) shared_memory_follow(call, pages_at((TargetAddress)result, size));
  engine_lock();
  if (taken && taken != (TargetAddress)result) ranges_remove(&used, pages_at(taken, size));
  if (!kernel_failed(result)) addresses_add((TargetAddress)result, size);
  engine_unlock();
  return result;
}

static void give_back(TargetAddress start, size_t size) {
  engine_lock();
  ranges_remove(&used, pages_at(start, size));
  engine_unlock();
}

long addresses_mmap(Syscall *call) {
  uint64_t *address = &call->arguments[0], size = call->arguments[1], flags = call->arguments[3];
  bool is_library = !*address && (flags & MAP_DENYWRITE) && !(flags & MAP_32BIT);  // which the usual handler places
  TargetAddress taken = 0;
  if (!(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) && !is_library)
    *address = taken = take(*address, size, flags & MAP_32BIT ? LOW_ZONE : USUAL_ZONE);
  long result = syscall_usual(call);
  if (!kernel_failed(result) && (TargetAddress)result != *address) steady_note(RAW_VARIES_ADDRESSES);
  return settle(call, taken, size, result);
}

long addresses_munmap(Syscall *call) {
  long result = syscall_usual(call);
  if (result != 0) return result;
  give_back(call->arguments[0], call->arguments[1]);
  shared_memory_follow(call, pages_at(call->arguments[0], call->arguments[1]));
  return result;
}

static bool must_move(const Syscall *call) {
  uint64_t old_size = ALIGN_UP(call->arguments[1], PAGE), new_size = call->arguments[2], flags = call->arguments[3];
  if ((flags & (MREMAP_MAYMOVE | MREMAP_FIXED)) != MREMAP_MAYMOVE) return false;
  if (flags & MREMAP_DONTUNMAP) return true;
  engine_lock();
  bool is_blocked = new_size > old_size && !is_free(call->arguments[0] + old_size, new_size - old_size);
  engine_unlock();
  return is_blocked;
}

// mremap takes no hint, and a fixed address replaces whatever is there. So the place is first proved empty.
long addresses_mremap(Syscall *call) {
  uint64_t *arguments = call->arguments, old = arguments[0], new_size = arguments[2];
  TargetAddress taken = must_move(call) ? take(0, new_size, USUAL_ZONE) : 0;
  bool is_held = taken && map_exactly(taken, new_size, PROT_NONE, 0);
  if (is_held) {
    arguments[3] |= MREMAP_FIXED;
    arguments[4] = taken;
  }
  long result = syscall_usual(call);
  if (kernel_failed(result)) {
    if (is_held) KERNEL(SYS_munmap, taken, new_size);
  } else {
    if (!(arguments[3] & MREMAP_FIXED) && (TargetAddress)result != old) steady_note(RAW_VARIES_ADDRESSES);
    if (!(arguments[3] & MREMAP_DONTUNMAP)) give_back(old, arguments[1]);
  }
  return settle(call, taken, new_size, result);
}

long addresses_shmat(Syscall *call) {
  struct shmid_ds segment = {0};
  KERNEL(SYS_shmctl, call->arguments[0], IPC_STAT, &segment);
  bool chooses = !call->arguments[1] && !(call->arguments[2] & SHM_REMAP) && segment.shm_segsz;
  TargetAddress taken = chooses ? call->arguments[1] = take(0, segment.shm_segsz, USUAL_ZONE) : 0;
  long result = syscall_usual(call);
  if (taken && result == -EINVAL) {  // something of the engine's is there
    steady_note(RAW_VARIES_ADDRESSES);
    call->arguments[1] = 0;
    result = syscall_usual(call);
  }
  engine_lock();
  if (!kernel_failed(result) && segment.shm_segsz) map_put(&segment_sizes, (uint64_t)result, segment.shm_segsz);
  engine_unlock();
  return settle(call, taken, segment.shm_segsz, result);
}

long addresses_shmdt(Syscall *call) {
  long result = syscall_usual(call);
  if (result != 0) return result;
  engine_lock();
  ranges_remove(&used, pages_at(call->arguments[0], map_get(&segment_sizes, call->arguments[0])));
  map_remove(&segment_sizes, call->arguments[0]);
  engine_unlock();
  return result;
}

long addresses_brk(Syscall *call) {
  long result = syscall_usual(call);
  engine_lock();
  TargetAddress end = ALIGN_UP((TargetAddress)result, PAGE);
  if (last_break) ranges_add(&used, (AddressRange){last_break, end});
  ranges_remove(&used, (AddressRange){end, last_break});
  last_break = end;
  engine_unlock();
  return result;
}
