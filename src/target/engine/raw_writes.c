// A file system gives one write its pages in a few large pieces, but a fault on a hole only a single page.
#include "engine/raw_writes.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/kernel.h"
#include "engine/process.h"

enum { LEAST_PREPARED_BYTES = 32 << 10 };

// Another thread could see that a descriptor is taken.
static bool is_alone(void) {
  size_t count = 0;
  EACH_THREAD(thread) {
    if (++count > 1) return false;
  }
  return true;
}

bool raw_writes_put(uint64_t offset, const struct iovec *parts, size_t count) {
  struct rlimit limit;
  if (!is_alone() || KERNEL(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit) != 0 || limit.rlim_cur < raw.capacity)
    return false;
  long file = KERNEL(SYS_open, run.raw_path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return false;
  long left = -KERNEL(SYS_pwritev, file, parts, count, offset, 0);
  KERNEL(SYS_close, file);
  for (size_t i = 0; i < count; i++) left += (long)parts[i].iov_len;
  return left == 0;
}

void raw_writes_prepare(uint64_t offset, size_t size) {
  static const uint8_t zeros[RAW_PAGE];
  struct iovec pages[RAW_WRITES_MAX_PARTS];
  for (size_t count; size >= LEAST_PREPARED_BYTES; offset += count * RAW_PAGE, size -= count * RAW_PAGE) {
    count = MIN(size / RAW_PAGE, RAW_WRITES_MAX_PARTS);
    for (size_t i = 0; i < count; i++) pages[i] = (struct iovec){(void *)zeros, RAW_PAGE};
    if (!raw_writes_put(offset, pages, count)) return;
  }
}
