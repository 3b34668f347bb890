// Divides the address space into zones and maps the engine's own memory.
#include "engine/layout.h"

#include <elf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/linux/limits.h"

extern const Elf64_Ehdr __ehdr_start;  // NOLINT(bugprone-reserved-identifier): defined by the linker

enum { GROWTH_BYTES = 256 << 10, HUGE_PAGE = 2 << 20 };

static const struct {
  int64_t start_mib;  // from the engine's image
  int64_t size_mib;
} ZONES[] = {
    [ZONE_THREADS] = {-(64 << 20) - 1024, 64 << 20},
    [ZONE_HEAP] = {2048, 16 << 10},
    [ZONE_PRIVATE] = {18 << 10, 14 << 10},
    [ZONE_RAW] = {32 << 10, 48 << 10},
    [ZONE_LIBRARIES] = {80 << 10, 1280},
    [ZONE_CACHE] = {(80 << 10) + 1280, 640},
    [ZONE_PROGRAM] = {(80 << 10) + 1280 + 640, 0},
};

// Below every position-independent program, and within the range that ThreadSanitizer leaves to one.
static const uint64_t LOWEST_FIXED_BASE = 0x552000000000, FIXED_BASES = 1 << 14;

static uint64_t fixed_base, libraries_used;
static bool holds_still;

bool layout_fix(uint64_t seed) {
  fixed_base = LOWEST_FIXED_BASE + seed % FIXED_BASES * HUGE_PAGE;
  uint8_t *start = zone_start(ZONE_HEAP);
  size_t size = (size_t)(zone_start(ZONE_PROGRAM) - start);
  long probe = KERNEL(SYS_mmap, start, size, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
  if (!kernel_failed(probe)) KERNEL(SYS_munmap, start, size);
  if (probe == -EEXIST) fixed_base = 0;
  return fixed_base;
}

void layout_hold_still(void) { holds_still = true; }

uint8_t *zone_start(Zone zone) {
  uint64_t base = fixed_base ? fixed_base : ALIGN_DOWN((uint64_t)&__ehdr_start, HUGE_PAGE);
  if (holds_still && (zone < ZONE_HEAP || zone > ZONE_RAW)) base = LOWEST_FIXED_BASE;
  return (uint8_t *)(base + ZONES[zone].start_mib * MEBIBYTES(1));
}

size_t zone_size(Zone zone) { return MEBIBYTES(ZONES[zone].size_mib); }

bool layout_map(void *address, size_t size, int protection) {
  long result;
  do result = KERNEL(SYS_mmap, address, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  while (!limits_charge(result, size));
  return !kernel_failed(result);
}

bool growing_reserve(Growing *memory, size_t size) {
  if (memory->next + size <= memory->mapped) return true;
  if (size + HUGE_PAGE > (size_t)(memory->end - memory->next)) return false;
  // Huge pages spare a large program faults and TLB misses, but a small one would only pay for clearing them.
  size_t wanted = (size_t)(memory->next + size - memory->start), had = (size_t)(memory->mapped - memory->start);
  size_t step = wanted > HUGE_PAGE ? HUGE_PAGE : GROWTH_BYTES, more = ALIGN_UP(wanted, step) - had;
  if (memory->mapped == memory->start) {
    if (!layout_map(memory->start, more, memory->protection)) return false;
  } else {
    long result;  // growing a mapping, unlike making one, is allowed for code after PR_SET_MDWE
    do result = KERNEL(SYS_mremap, memory->mapped - PAGE, PAGE, PAGE + more, 0);
    while (!limits_charge(result, more));
    if (kernel_failed(result)) return false;
  }
  if (step == HUGE_PAGE && had <= HUGE_PAGE) KERNEL(SYS_madvise, memory->start, had + more, MADV_HUGEPAGE);
  memory->mapped += more;
  return true;
}

uint64_t layout_library_hint(size_t size) {
  size = ALIGN_UP(size, PAGE);
  if (size > zone_size(ZONE_LIBRARIES) - libraries_used) return 0;
  libraries_used += size;
  return (uint64_t)zone_start(ZONE_CACHE) - libraries_used;  // downwards, as the kernel goes
}

void layout_library_unmapped(uint64_t address, size_t size) {
  size = ALIGN_UP(size, PAGE);
  if (address == (uint64_t)zone_start(ZONE_CACHE) - libraries_used && size <= libraries_used) libraries_used -= size;
}
