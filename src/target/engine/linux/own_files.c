// The files in /proc through which a process sees itself. Its `exe` would name the engine, and writes to its `mem`
// change code unseen.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/kernel.h"
#include "engine/code_map.h"
#include "engine/linux/proc.h"
#include "engine/linux/syscall.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/scripts/code_logs.h"

static bool has_opened_memory;

// Returns the path's place among the arguments, or NULL if it is no string.
static uint64_t *path_argument(Syscall *call, int *directory) {
  bool has_directory = call->number != SYS_open && call->number != SYS_stat && call->number != SYS_readlink;
  *directory = has_directory ? (int)call->arguments[0] : AT_FDCWD;
  uint64_t *path = &call->arguments[has_directory];
  return user_string_length(*path, PATH_MAX - 1) > 0 ? path : NULL;
}

long sys_readlink(Syscall *call) {
  int directory;
  uint64_t *path = path_argument(call, &directory);
  ExeLink link;
  if (!path || (int)path[2] <= 0 || !proc_find_exe(directory, (const char *)*path, &link)) return syscall_forward(call);
  const char *program = link.text;
  size_t length = strlen(program) < (size_t)(int)path[2] ? strlen(program) : (size_t)(int)path[2];
  if (length >= sizeof(uint64_t)) return user_write(path[1], program, length) ? (long)length : -EFAULT;
  path[2] = length;  // the kernel checks the buffer
  long result = syscall_forward(call);
  if (result > 0) memcpy((void *)path[1], program, length);
  return result;
}

static bool follows_links(const Syscall *call) {
  const uint64_t *arguments = call->arguments;
  uint64_t flags = 0;
  switch (call->number) {
    case SYS_open:
      return !(arguments[1] & O_NOFOLLOW);
    case SYS_openat:
      return !(arguments[2] & O_NOFOLLOW);
    case SYS_openat2:
      return user_read(&flags, arguments[2], sizeof flags) && !(flags & O_NOFOLLOW);
    case SYS_newfstatat:
      return !(arguments[3] & AT_SYMLINK_NOFOLLOW);
    case SYS_statx:
      return !(arguments[2] & AT_SYMLINK_NOFOLLOW);
    default:
      return true;
  }
}

long sys_path_call(Syscall *call) {
  int directory;
  uint64_t *path = path_argument(call, &directory);
  ExeLink link;
  if (path && proc_find_exe(directory, (const char *)*path, &link) && follows_links(call)) {
    Syscall redirected = *call;
    redirected.arguments[path - call->arguments] = (uint64_t)link.target;
    long result = syscall_forward(&redirected);
    call->made = redirected.made;
    return result;
  }
  long result = path && run.plan.script_frames ? code_logs_open(call, path) : syscall_forward(call);
  bool opens = call->number == SYS_open || call->number == SYS_openat || call->number == SYS_openat2;
  if (path && opens && result >= 0 && proc_is_own_file(directory, (const char *)*path, "mem")) has_opened_memory = true;
  return result;
}

long sys_write(Syscall *call) {
  long result = run.plan.script_frames ? code_logs_write(call) : syscall_forward(call);
  if (result <= 0 || !has_opened_memory || !proc_holds((int)call->arguments[0])) return result;
  bool has_offset = call->number == SYS_pwrite64 || call->number == SYS_pwritev;
  long start = has_offset ? (long)call->arguments[3] : KERNEL(SYS_lseek, call->arguments[0], 0, SEEK_CUR) - result;
  engine_lock();
  if (start >= 0) code_map_rewritten((TargetAddress)start, (size_t)result);
  engine_unlock();
  return result;
}
