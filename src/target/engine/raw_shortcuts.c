// With a descriptor, one call maps any part of the file. And a file system gives a write its pages in a few large
// pieces, but a fault on a hole only one page, which takes four times as long.
#include "engine/raw_shortcuts.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/kernel.h"
#include "engine/linux/limits.h"
#include "engine/process.h"

enum { LEAST_ZEROED_BYTES = 32 << 10 };

// The mount is a part of it: a mapping through another would keep the program from removing that or making it
// read-only.
typedef struct {
  uint64_t mount, inode, size;
} Whereabouts;

static Whereabouts at_start;

// All zeros on failure.
static Whereabouts whereabouts_of(long file, const char *path) {
  struct statx status = {0};
  KERNEL(SYS_statx, file, path, AT_EMPTY_PATH, STATX_MNT_ID | STATX_INO | STATX_SIZE, &status);
  return (Whereabouts){status.stx_mnt_id, status.stx_ino, status.stx_size};
}

// Negative on failure. Another thread could see that a descriptor is taken.
static long open_if_alone(void) {
  const Thread *first = thread_first();
  if (!raw.shortcut || (first && first->next)) return -1;
  long file = KERNEL(SYS_open, run.raw_path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
  if (file < 0) return file;
  Whereabouts now = whereabouts_of(file, "");
  if (memcmp(&now, &at_start, sizeof now) == 0) return file;
  KERNEL(SYS_close, file);
  raw_shortcuts_end();
  return -1;
}

// A write beyond the limit would raise SIGXFSZ.
static bool write_parts(long file, uint64_t offset, const struct iovec *parts, size_t count) {
  struct rlimit limit;
  if (KERNEL(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit) != 0 || limit.rlim_cur < raw.capacity) return false;
  long left = -KERNEL(SYS_pwritev, file, parts, count, offset, 0);
  for (size_t i = 0; i < count; i++) left += (long)parts[i].iov_len;
  return left == 0;
}

bool raw_shortcuts_write(uint64_t offset, const struct iovec *parts, size_t count) {
  long file = open_if_alone();
  if (file < 0) return false;
  bool is_written = write_parts(file, offset, parts, count);
  KERNEL(SYS_close, file);
  return is_written;
}

static void write_zeros(long file, uint64_t offset, size_t size) {
  static const uint8_t zeros[RAW_PAGE];
  struct iovec pages[RAW_SHORTCUT_PARTS];
  for (size_t count; size >= LEAST_ZEROED_BYTES; offset += count * RAW_PAGE, size -= count * RAW_PAGE) {
    count = MIN(size / RAW_PAGE, RAW_SHORTCUT_PARTS);
    for (size_t i = 0; i < count; i++) pages[i] = (struct iovec){(void *)zeros, RAW_PAGE};
    if (!write_parts(file, offset, pages, count)) return;
  }
}

static bool map(long file, void *address, uint64_t offset, size_t size) {
  long result;
  do result = KERNEL(SYS_mmap, address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, offset);
  while (!limits_charge(result, size));
  if (kernel_failed(result)) return false;
  KERNEL(SYS_madvise, address, size, MADV_RANDOM);  // no read-ahead of holes
  return true;
}

static bool bring(uint64_t offset, size_t needed, void *address, size_t size) {
  long file = size || needed >= LEAST_ZEROED_BYTES ? open_if_alone() : -1;
  if (file < 0) return false;
  write_zeros(file, offset, needed);
  bool is_mapped = size && map(file, address, offset, size);
  KERNEL(SYS_close, file);
  return is_mapped;
}

void raw_shortcuts_begin(void) {
  at_start = whereabouts_of(AT_FDCWD, run.raw_path);
  if (at_start.size == raw.capacity) raw.shortcut = bring;
}

void raw_shortcuts_end(void) { raw.shortcut = NULL; }
