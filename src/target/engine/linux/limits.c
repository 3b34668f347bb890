// Raises the kernel's limits by what the engine takes.
#include "engine/linux/limits.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/kernel.h"
#include "base/memory.h"

enum { ENGINE_IMAGE_BYTES = 8 << 20 };  // with its libraries
enum { RELEASED_BYTES = 64 << 10 };

const int LIMIT_RESOURCES[LAUNCH_LIMITS] = {RLIMIT_AS, RLIMIT_DATA};

static size_t engine_bytes = ENGINE_IMAGE_BYTES;
static bool emulating;
static uint8_t *spares;
static size_t spare_bytes;

// Returns whether the limit rose.
static bool raise_soft_limit(int resource, size_t size) {
  struct rlimit limit;
  if (KERNEL(SYS_prlimit64, 0, resource, 0, &limit) != 0 || limit.rlim_cur >= limit.rlim_max) return false;
  limit.rlim_cur = size < limit.rlim_max - limit.rlim_cur ? limit.rlim_cur + size : limit.rlim_max;
  return KERNEL(SYS_prlimit64, 0, resource, &limit, 0) == 0;
}

static bool make_room(size_t size) {
  bool raised = false;
  for (size_t i = 0; i < LAUNCH_LIMITS; i++) raised |= raise_soft_limit(LIMIT_RESOURCES[i], size);
  return raised;
}

void limits_keep_spares(uint8_t *start, size_t size) {
  spares = start;
  spare_bytes = size;
}

static bool release_spares(void) {
  if (!spare_bytes) return false;
  spare_bytes -= RELEASED_BYTES;
  return KERNEL(SYS_munmap, spares + spare_bytes, RELEASED_BYTES) == 0;
}

bool limits_charge(long result, size_t size) {
  static size_t prepaid;
  if (result == -ENOMEM && prepaid < 2 * size && make_room(size)) {
    prepaid += size;
    return false;
  }
  if (result == -ENOMEM && release_spares()) return false;
  if (!kernel_failed(result)) {
    engine_bytes += size;
    if (emulating && !prepaid) make_room(size);
  }
  prepaid = 0;
  return true;
}

bool limits_may_have_refused(size_t size) {
  for (size_t i = 0; !emulating && i < LAUNCH_LIMITS; i++) {
    struct rlimit limit;
    bool is_read = KERNEL(SYS_prlimit64, 0, LIMIT_RESOURCES[i], 0, &limit) == 0;
    if (is_read && limit.rlim_cur != RLIM_INFINITY && size <= limit.rlim_cur) return true;
  }
  return false;
}

void limits_apply(const LaunchLimits *limits) {
  for (size_t i = 0; i < LAUNCH_LIMITS; i++) {
    struct rlimit real;
    if (!limits->of[i].set || KERNEL(SYS_prlimit64, 0, LIMIT_RESOURCES[i], 0, &real) != 0) continue;
    emulating = true;
    if (limits->of[i].hard > real.rlim_max) real.rlim_max = limits->of[i].hard;
    real.rlim_cur = limits->of[i].soft;
    KERNEL(SYS_prlimit64, 0, LIMIT_RESOURCES[i], &real, 0);
    raise_soft_limit(LIMIT_RESOURCES[i], engine_bytes);
  }
}

void limits_apply_exactly(const LaunchLimits *limits) {
  for (size_t i = 0; i < LAUNCH_LIMITS; i++) {
    struct rlimit limit = {limits->of[i].soft, limits->of[i].hard};
    if (limits->of[i].set) KERNEL(SYS_prlimit64, 0, LIMIT_RESOURCES[i], &limit, 0);
  }
}
