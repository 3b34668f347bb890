// A key is a hash of the file or segment, plus the offset in it.
#include "engine/steady/shared_memory.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/kernel.h"
#include "engine/lock.h"
#include "engine/steady/random.h"

typedef struct {
  AddressRange pages;
  uint64_t bias;  // from an address to its key
} Shared;

static VECTOR(Shared) mappings;

static uint64_t find_key(TargetAddress address) {
  VECTOR_EACH(shared, &mappings) {
    if (address >= shared->pages.start && address < shared->pages.end) return shared->bias + address;
  }
  return 0;
}

static void forget(AddressRange pages) {
  for (size_t i = mappings.count; i-- > 0;) {
    Shared old = mappings.items[i];
    if (old.pages.end <= pages.start || old.pages.start >= pages.end) continue;
    mappings.items[i] = mappings.items[--mappings.count];
    if (old.pages.start < pages.start) VECTOR_PUSH(&mappings, (Shared){{old.pages.start, pages.start}, old.bias});
    if (old.pages.end > pages.end) VECTOR_PUSH(&mappings, (Shared){{pages.end, old.pages.end}, old.bias});
  }
}

static uint64_t identify(uint64_t kind, uint64_t which) { return random_mix(random_mix(kind) + which); }

// That of the first byte, or 0.
static uint64_t key_of_new(const Syscall *call) {
  static uint32_t anonymous_count;
  const uint64_t *arguments = call->arguments;
  if (call->number == SYS_mremap) return find_key(arguments[0]);
  if (call->number == SYS_shmat) return identify(UINT64_MAX, (uint32_t)arguments[0]);
  if (call->number != SYS_mmap || !(arguments[3] & MAP_SHARED)) return 0;
  struct stat status;
  if (!(arguments[3] & MAP_ANONYMOUS) && KERNEL(SYS_fstat, arguments[4], &status) == 0 && !S_ISCHR(status.st_mode))
    return identify(status.st_dev, status.st_ino) + arguments[5];
  return identify(~(uint64_t)KERNEL(SYS_getpid), ++anonymous_count);
}

void shared_memory_follow(const Syscall *call, AddressRange pages) {
  engine_lock();
  uint64_t key = key_of_new(call);
  forget(pages);
  if (key) VECTOR_PUSH(&mappings, (Shared){pages, key - pages.start});
  engine_unlock();
}

uint64_t shared_memory_key(TargetAddress address) {
  engine_lock();
  uint64_t key = find_key(address);
  engine_unlock();
  return key;
}
