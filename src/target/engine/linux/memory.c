// Calls that change the address space. The lock is held across each, so the code map never lags behind the kernel's.
#include <errno.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/cache/flush.h"
#include "engine/code_map.h"
#include "engine/linux/spare_mappings.h"
#include "engine/linux/syscall.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/raw_shortcuts.h"
#include "engine/steady/steady.h"

enum { DONTNEED_LOCKED = 24, GUARD_INSTALL = 102 };

static TargetAddress break_start, break_now;
static TargetAddress uninherited_start = UINT64_MAX, uninherited_end;  // around all that fork leaves out or wipes
static bool has_set_personality;

long sys_personality(Syscall *call) {
  has_set_personality = true;
  return syscall_forward(call);
}

// The protection that the kernel gives for the one that is asked for.
static int granted(uint64_t asked) {
  bool implies_exec = has_set_personality && (asked & PROT_READ) && (KERNEL(SYS_personality, -1) & READ_IMPLIES_EXEC);
  return (int)asked | (implies_exec ? PROT_EXEC : 0);
}

// To align a large mapping for huge pages, the kernel passes over a hint that has no room to spare after it.
static long move_to_hint(long mapped, TargetAddress hint, size_t size) {
  if (kernel_failed(mapped) || !hint || (TargetAddress)mapped == hint) return mapped;
  if (kernel_failed(KERNEL(SYS_mmap, hint, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0)))
    return mapped;
  long moved = KERNEL(SYS_mremap, mapped, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, hint);
  if (!kernel_failed(moved)) return moved;
  KERNEL(SYS_munmap, hint, size);
  return mapped;
}

long sys_mmap(Syscall *call) {
  spare_mappings_note_call();
  TargetAddress wanted = call->arguments[0];
  size_t size = call->arguments[1];
  int protection = granted(call->arguments[2]), flags = (int)call->arguments[3];
  bool is_plain = (flags & (MAP_TYPE | MAP_ANONYMOUS)) == (MAP_PRIVATE | MAP_ANONYMOUS) && !(protection & PROT_EXEC);
  if (is_plain && !wanted && !(flags & MAP_FIXED) && !measures_follow_memory) return syscall_forward(call);

  engine_lock();
  if (wanted || (flags & MAP_FIXED)) cache_make_way(call->thread, wanted, size);
  // Only the dynamic linker still passes MAP_DENYWRITE.
  bool is_library = !wanted && (flags & MAP_DENYWRITE) && !(flags & (MAP_FIXED | MAP_32BIT));
  if (is_library) call->arguments[0] = layout_library_hint(size);
  long result = syscall_forward(call);
  if (is_library || steady_is_on()) result = move_to_hint(result, call->arguments[0], size);
  if (!kernel_failed(result)) {
    code_map_add((TargetAddress)result, size, protection, flags, (int)call->arguments[4], call->arguments[5]);
    MEASURES_TELL(memory_mapped, call->thread, (TargetAddress)result, ALIGN_UP(size, PAGE));
  } else if (is_library) {
    layout_library_unmapped(call->arguments[0], size);
  }
  engine_unlock();
  return result;
}

long sys_munmap(Syscall *call) {
  spare_mappings_note_call();
  TargetAddress start = call->arguments[0];
  size_t size = call->arguments[1];
  engine_lock();
  cache_make_way(call->thread, start, size);
  long result = syscall_forward(call);
  if (result == 0) {
    code_map_remove(start, size);
    layout_library_unmapped(start, size);
    MEASURES_TELL(memory_unmapped, call->thread, start, ALIGN_UP(size, PAGE));
  }
  engine_unlock();
  return result;
}

void memory_protect_stack(TargetAddress end, int protection) {
  struct rlimit limit = {0};
  KERNEL(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
  size_t size = limit.rlim_cur < MEBIBYTES(120) ? ALIGN_UP(limit.rlim_cur, PAGE) : MEBIBYTES(120);  // the least gap
  code_map_protect(end - size, size, protection, false);
}

// A call that fails at a hole has changed the pages before it.
static size_t mapped_prefix(TargetAddress start, size_t size) {
  size_t low = 0, high = ALIGN_UP(size, PAGE) / PAGE;
  if (KERNEL(SYS_msync, start, size, MS_ASYNC) != -ENOMEM) return 0;
  while (high - low > 1) {
    size_t middle = (low + high) / 2;
    *(KERNEL(SYS_msync, start, middle * PAGE, MS_ASYNC) == 0 ? &low : &high) = middle;
  }
  return low * PAGE;
}

long sys_mprotect(Syscall *call) {
  spare_mappings_note_call();
  TargetAddress start = call->arguments[0];
  size_t size = call->arguments[1];
  int protection = granted(call->arguments[2]);
  bool keyed = call->number == SYS_pkey_mprotect && (int)call->arguments[3] > 0;
  engine_lock();
  cache_make_way(call->thread, start, size);
  long result = syscall_forward(call);
  size_t changed = result == 0 ? size : result == -ENOMEM ? mapped_prefix(start, size) : 0;
  if (changed && (protection & PROT_GROWSDOWN)) memory_protect_stack(start, protection);
  if (changed) code_map_protect(start, changed, protection, keyed);
  engine_unlock();
  return result;
}

long sys_mremap(Syscall *call) {
  size_t old_size = call->arguments[1], new_size = call->arguments[2];
  uint64_t flags = call->arguments[3];
  engine_lock();
  if (flags & MREMAP_FIXED) cache_make_way(call->thread, call->arguments[4], new_size);
  long result = syscall_forward(call);
  if (!kernel_failed(result)) {
    code_map_move(call->arguments[0], old_size, (TargetAddress)result, new_size, flags & MREMAP_DONTUNMAP);
    if (!(flags & MREMAP_DONTUNMAP))
      MEASURES_TELL(memory_unmapped, call->thread, call->arguments[0], ALIGN_UP(old_size, PAGE));
    MEASURES_TELL(memory_mapped, call->thread, (TargetAddress)result, ALIGN_UP(new_size, PAGE));
  }
  engine_unlock();
  return result;
}

long sys_madvise(Syscall *call) {
  TargetAddress start = call->arguments[0];
  size_t size = call->arguments[1];
  int advice = (int)call->arguments[2];
  long result = syscall_forward(call);
  if (advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE || advice == DONTNEED_LOCKED ||
      advice == GUARD_INSTALL) {
    engine_lock();
    code_map_rewritten(start, size);
    engine_unlock();
  } else if (advice == MADV_DONTFORK || advice == MADV_WIPEONFORK) {
    engine_lock();
    if (start < uninherited_start) uninherited_start = start;
    if (start + size > uninherited_end) uninherited_end = start + size;
    engine_unlock();
  }
  return result;
}

void memory_forget_uninherited(void) {
  if (uninherited_end) code_map_rewritten(uninherited_start, uninherited_end - uninherited_start);
}

long sys_shmat(Syscall *call) {
  int flags = (int)call->arguments[2];
  struct shmid_ds segment = {0};
  KERNEL(SYS_shmctl, call->arguments[0], IPC_STAT, &segment);
  int protection = granted(PROT_READ) | (flags & SHM_RDONLY ? 0 : PROT_WRITE) | (flags & SHM_EXEC ? PROT_EXEC : 0);
  engine_lock();
  if (call->arguments[1]) cache_make_way(call->thread, call->arguments[1], segment.shm_segsz);
  long result = syscall_forward(call);
  if (!kernel_failed(result))
    code_map_add((TargetAddress)result, segment.shm_segsz, protection, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  engine_unlock();
  return result;
}

long sys_shmdt(Syscall *call) {
  engine_lock();
  long result = syscall_forward(call);
  const Mapping *first = result == 0 ? code_map_find(call->arguments[0]) : NULL;
  if (first) {
    TargetAddress end = first->end;
    for (const Mapping *next; (next = code_map_find(end)) && next->backing == first->backing;) end = next->end;
    code_map_remove(first->start, end - first->start);
  }
  engine_unlock();
  return result;
}

long sys_mlockall(Syscall *call) {
  engine_lock();
  long result = syscall_forward(call);
  KERNEL(SYS_munlock, zone_start(ZONE_RAW), raw.next_window - zone_start(ZONE_RAW));  // or copies would be locked too
  raw_shortcuts_end();                                                                // as would new mappings
  engine_unlock();
  return result;
}

TargetAddress memory_break(void) { return break_now; }
void memory_set_break(TargetAddress start) { break_start = break_now = start; }

// Where the kernel refused to move its own break from behind the engine's image, the target's is made of mappings.
static bool move_break(TargetAddress wanted) {
  TargetAddress old_end = ALIGN_UP(break_now, PAGE), new_end = ALIGN_UP(wanted, PAGE);
  if (wanted < break_start || new_end < wanted) return false;
  if ((TargetAddress)KERNEL(SYS_brk, 0) == break_now) return (TargetAddress)KERNEL(SYS_brk, wanted) == wanted;
  if (new_end > old_end)
    return !kernel_failed(KERNEL(SYS_mmap, old_end, new_end - old_end, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
  if (new_end < old_end) KERNEL(SYS_munmap, new_end, old_end - new_end);
  return true;
}

long sys_brk(Syscall *call) {
  engine_lock();
  TargetAddress before = break_now;
  if (move_break(call->arguments[0])) break_now = call->arguments[0];
  TargetAddress old_end = ALIGN_UP(before, PAGE), new_end = ALIGN_UP(break_now, PAGE);
  if (new_end < old_end) code_map_remove(new_end, old_end - new_end);
  if (new_end > old_end)
    code_map_add(old_end, new_end - old_end, granted(PROT_READ | PROT_WRITE), MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (break_now > before) MEASURES_TELL(memory_mapped, call->thread, before, break_now - before);
  if (break_now < before) MEASURES_TELL(memory_unmapped, call->thread, break_now, before - break_now);
  long result = (long)break_now;
  engine_unlock();
  return result;
}
