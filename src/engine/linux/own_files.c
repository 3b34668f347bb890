// The files in /proc through which a process sees itself. Its `exe` would name the engine, and writes to its `mem`
// change code unseen.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/kernel.h"
#include "engine/code_map.h"
#include "engine/linux/syscall.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"

static bool has_opened_memory;

static bool is_in_proc(long file) {
  struct statfs system;
  return KERNEL(SYS_fstatfs, file, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

// Whether the path ends in `name` and leads into this process's folder in /proc, or that of one of its threads.
static bool is_own_file(int directory, const char *path, const char *name) {
  size_t length = strlen(path), folder = length - strlen(name);
  if (length < strlen(name) || strcmp(path + folder, name) != 0 || (folder && path[folder - 1] != '/')) return false;
  if (strcmp(path, "/proc/self/exe") == 0) return KERNEL(SYS_access, "/proc/self", F_OK) == 0;
  char status_path[PATH_MAX + sizeof "status"], status[PAGE] = "";
  memcpy(mempcpy(status_path, path, folder), "status", sizeof "status");
  long file = KERNEL(SYS_openat, directory, status_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  if (is_in_proc(file)) KERNEL(SYS_read, file, status, sizeof status - 1);
  KERNEL(SYS_close, file);
  const char *line = strstr(status, "\nTgid:\t");
  long pid = 0;
  for (const char *digit = line ? line + strlen("\nTgid:\t") : ""; *digit >= '0' && *digit <= '9'; digit++)
    pid = 10 * pid + (*digit - '0');
  return pid == KERNEL(SYS_getpid);
}

bool is_own_executable_link(int directory, const char *path) { return is_own_file(directory, path, "exe"); }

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
  if (!path || (int)path[2] <= 0 || !is_own_executable_link(directory, (const char *)*path))
    return syscall_forward(call);
  const char *program = process_program_path();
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
  if (path && is_own_executable_link(directory, (const char *)*path) && follows_links(call))
    *path = (uint64_t)process_program_path();
  long result = syscall_forward(call);
  bool opens = call->number == SYS_open || call->number == SYS_openat || call->number == SYS_openat2;
  if (path && opens && result >= 0 && is_own_file(directory, (const char *)*path, "mem")) has_opened_memory = true;
  return result;
}

long sys_write(Syscall *call) {
  long result = syscall_forward(call);
  if (result <= 0 || !has_opened_memory || !is_in_proc((int)call->arguments[0])) return result;
  bool has_offset = call->number == SYS_pwrite64 || call->number == SYS_pwritev;
  long start = has_offset ? (long)call->arguments[3] : KERNEL(SYS_lseek, call->arguments[0], 0, SEEK_CUR) - result;
  engine_lock();
  if (start >= 0) code_map_rewritten((TargetAddress)start, (size_t)result);
  engine_unlock();
  return result;
}
