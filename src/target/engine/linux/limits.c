// Emulates RLIMIT_AS and RLIMIT_DATA once the target has set them.
#include "engine/linux/limits.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/linux/spare_mappings.h"
#include "engine/linux/syscall.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"

enum { ENGINE_IMAGE_BYTES = 8 << 20 };  // with its libraries

static const int RESOURCES[LAUNCH_LIMITS] = {RLIMIT_AS, RLIMIT_DATA};

static size_t engine_bytes = ENGINE_IMAGE_BYTES;
static bool emulating;

// Returns whether the limit rose.
static bool raise_soft_limit(int resource, size_t size) {
  struct rlimit limit;
  if (KERNEL(SYS_prlimit64, 0, resource, 0, &limit) != 0 || limit.rlim_cur >= limit.rlim_max) return false;
  limit.rlim_cur = size < limit.rlim_max - limit.rlim_cur ? limit.rlim_cur + size : limit.rlim_max;
  return KERNEL(SYS_prlimit64, 0, resource, &limit, 0) == 0;
}

static bool make_room(size_t size) {
  bool raised = false;
  for (size_t i = 0; i < LAUNCH_LIMITS; i++) raised |= raise_soft_limit(RESOURCES[i], size);
  return raised;
}

bool limits_charge(long result, size_t size) {
  static size_t prepaid;
  if (result == -ENOMEM && prepaid < 2 * size && make_room(size)) {
    prepaid += size;
    return false;
  }
  if (result == -ENOMEM && spare_mappings_release()) return false;
  if (!kernel_failed(result)) {
    engine_bytes += size;
    if (emulating && !prepaid) make_room(size);
  }
  prepaid = 0;
  return true;
}

void limits_apply(const LaunchLimits *limits) {
  for (size_t i = 0; i < LAUNCH_LIMITS; i++) {
    struct rlimit real;
    if (!limits->of[i].set || KERNEL(SYS_prlimit64, 0, RESOURCES[i], 0, &real) != 0) continue;
    emulating = true;
    if (limits->of[i].hard > real.rlim_max) real.rlim_max = limits->of[i].hard;
    real.rlim_cur = limits->of[i].soft;
    KERNEL(SYS_prlimit64, 0, RESOURCES[i], &real, 0);
    raise_soft_limit(RESOURCES[i], engine_bytes);
  }
}

void limits_apply_exactly(const LaunchLimits *limits) {
  for (size_t i = 0; i < LAUNCH_LIMITS; i++) {
    struct rlimit limit = {limits->of[i].soft, limits->of[i].hard};
    if (limits->of[i].set) KERNEL(SYS_prlimit64, 0, RESOURCES[i], &limit, 0);
  }
}

static long set_limit(Process *process, size_t index, const struct rlimit *old, TargetAddress wanted_address) {
  struct rlimit wanted;
  if (!user_read(&wanted, wanted_address, sizeof wanted)) return -EFAULT;
  if (wanted.rlim_cur > wanted.rlim_max) return -EINVAL;
  if (wanted.rlim_max > old->rlim_max && KERNEL(SYS_geteuid) != 0) return -EPERM;
  engine_lock();
  process->limits.of[index] = (LaunchLimit){true, wanted.rlim_cur, wanted.rlim_max};
  limits_apply(&process->limits);
  engine_unlock();
  return 0;
}

static long change_limit(Syscall *call, int resource, TargetAddress wanted, TargetAddress old_address) {
  size_t index = 0;
  while (index < LAUNCH_LIMITS && RESOURCES[index] != resource) index++;
  if (index == LAUNCH_LIMITS) return syscall_forward(call);
  const LaunchLimit *limit = &call->thread->process->limits.of[index];
  struct rlimit old = {limit->soft, limit->hard};
  if (!limit->set) KERNEL(SYS_prlimit64, 0, resource, 0, &old);
  long result = wanted ? set_limit(call->thread->process, index, &old, wanted) : 0;
  return result == 0 && old_address && !user_write(old_address, &old, sizeof old) ? -EFAULT : result;
}

long sys_getrlimit(Syscall *call) {
  return call->arguments[1] ? change_limit(call, (int)call->arguments[0], 0, call->arguments[1])
                            : syscall_forward(call);
}

long sys_setrlimit(Syscall *call) {
  return call->arguments[1] ? change_limit(call, (int)call->arguments[0], call->arguments[1], 0)
                            : syscall_forward(call);
}

long sys_prlimit(Syscall *call) {
  int pid = (int)call->arguments[0];
  if (pid && pid != KERNEL(SYS_getpid)) return syscall_forward(call);
  return change_limit(call, (int)call->arguments[1], call->arguments[2], call->arguments[3]);
}
