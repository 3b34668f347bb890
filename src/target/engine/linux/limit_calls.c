// Emulates RLIMIT_AS and RLIMIT_DATA for the calls that read and set them.
#include <errno.h>
#include <sys/resource.h>

#include "base/kernel.h"
#include "engine/linux/limits.h"
#include "engine/linux/syscall.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"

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
  while (index < LAUNCH_LIMITS && LIMIT_RESOURCES[index] != resource) index++;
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
