// Probes pages with rt_sigprocmask, which every seccomp filter allows and which grows a stack as a real access would.
#include "engine/linux/user_memory.h"

#include <signal.h>
#include <string.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/layout.h"

enum { WORD = 8 };

bool user_is_readable(TargetAddress address) { return kernel_can_read(address); }

static TargetAddress next_page(TargetAddress address) { return ALIGN_DOWN(address, PAGE) + PAGE; }

bool user_read(void *to, TargetAddress from, size_t size) {
  if (from + size < from) return false;
  for (TargetAddress at = from; at < from + size; at = next_page(at))
    if (!user_is_readable(at)) return false;
  memcpy(to, (const void *)from, size);
  return true;
}

bool user_write(TargetAddress to, const void *from, size_t size) {
  if (!to || to + size < to) return false;
  for (TargetAddress at = to; at < to + size; at = next_page(at))
    if (KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, 0, at + WORD <= to + size ? at : to + size - WORD, WORD) != 0)
      return false;
  memcpy((void *)to, from, size);
  return true;
}

long user_string_length(TargetAddress string, size_t limit) {
  for (TargetAddress at = string; at - string <= limit && user_is_readable(at); at = next_page(at)) {
    const char *end = memchr((const void *)at, 0, next_page(at) - at);
    if (end) return (TargetAddress)end - string <= limit ? (long)((TargetAddress)end - string) : -1;
  }
  return -1;
}
