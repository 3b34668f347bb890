// A descriptor is judged each time it is read, so it does not matter how the program came by it.
#include "engine/steady/files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "base/kernel.h"
#include "engine/linux/proc.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/steady/addresses.h"
#include "engine/steady/notes.h"
#include "engine/steady/processors.h"
#include "engine/steady/random.h"
#include "engine/steady/waits.h"

static struct stat status_of(uint64_t descriptor) {
  struct stat status = {0};
  KERNEL(SYS_fstat, descriptor, &status);
  return status;
}

static bool is_random_device(const struct stat *status) {
  enum { MEMORY_DEVICES = 1, RANDOM = 8, URANDOM = 9 };
  return S_ISCHR(status->st_mode) &&
         (status->st_rdev == makedev(MEMORY_DEVICES, RANDOM) || status->st_rdev == makedev(MEMORY_DEVICES, URANDOM));
}

static void replace_bytes_read(const Syscall *call, size_t size) {
  if (call->number == SYS_read || call->number == SYS_pread64) {
    random_fill(call->thread, (void *)call->arguments[1], size);
    return;
  }
  struct iovec part;
  for (size_t i = 0; i < call->arguments[2] && user_read(&part, call->arguments[1] + i * sizeof part, sizeof part);
       i++) {
    random_fill(call->thread, part.iov_base, MIN(part.iov_len, size));
    size -= MIN(part.iov_len, size);
  }
}

long files_read(Syscall *call) {
  struct stat status = status_of(call->arguments[0]);
  if (S_ISSOCK(status.st_mode)) return waits_on_socket(call);
  if (S_ISFIFO(status.st_mode)) steady_note(RAW_VARIES_PIPES);
  long result = syscall_usual(call);
  if (result > 0 && is_random_device(&status)) replace_bytes_read(call, (size_t)result);
  return result;
}

// Some kernels cannot splice from those devices either, so programs fall back to reading.
long files_splice(Syscall *call) {
  struct stat status = status_of(call->arguments[call->number == SYS_sendfile]);
  return is_random_device(&status) ? -EINVAL : syscall_usual(call);
}

typedef VECTOR(char) Bytes;

static Bytes read_text(long descriptor) {
  Bytes text = {0};
  for (long size = 1; size > 0; text.count += (size_t)MAX(size, 0)) {
    VECTOR_RESERVE(&text, text.count + PAGE + 1);
    size = KERNEL(SYS_read, descriptor, text.items + text.count, PAGE);
  }
  text.items[text.count] = 0;
  return text;
}

static uint64_t parse_address(const char **text) {
  static const char DIGITS[16] = "0123456789abcdef";
  uint64_t address = 0;
  for (const char *digit; (digit = memchr(DIGITS, **text, sizeof DIGITS)); ++*text)
    address = address << 4 | (uint64_t)(digit - DIGITS);
  return address;
}

static void drop_engine_lines(Bytes *maps) {
  char *kept = maps->items;
  for (const char *line = maps->items, *end; (end = strchr(line, '\n')); line = end + 1) {
    const char *next = line;
    TargetAddress start = parse_address(&next);
    next++;
    bool is_vsyscall_page = (int64_t)start < 0;
    if (!is_vsyscall_page && !addresses_are_used((AddressRange){start, parse_address(&next)})) continue;
    memmove(kept, line, (size_t)(end + 1 - line));
    kept += end + 1 - line;
  }
  maps->count = (size_t)(kept - maps->items);
}

// Makes the descriptor one for a file with this text.
static bool substitute(long descriptor, const char *text, size_t size) {
  long copy = KERNEL(SYS_memfd_create, "census", MFD_CLOEXEC);
  if (copy < 0) return false;
  KERNEL(SYS_pwrite64, copy, text, size, 0);
  KERNEL(SYS_dup3, copy, descriptor, KERNEL(SYS_fcntl, descriptor, F_GETFD) == FD_CLOEXEC ? O_CLOEXEC : 0);
  KERNEL(SYS_close, copy);
  return true;
}

// The engine's own mappings move, and the C library parses all of them to find the stack.
static void hide_engine_mappings(long descriptor) {
  engine_lock();
  Bytes maps = read_text(descriptor);
  drop_engine_lines(&maps);
  if (!substitute(descriptor, maps.items, maps.count)) {
    KERNEL(SYS_lseek, descriptor, 0, SEEK_SET);
    steady_note(RAW_VARIES_ADDRESSES);
  }
  VECTOR_FREE(&maps);
  engine_unlock();
}

static const char PROCESSORS_FOLDER[] = "/sys/devices/system/cpu";

static bool list_processors(long descriptor, const char *name) {
  unsigned count = processors_count();
  if (!count || (strcmp(name, "/online") != 0 && strcmp(name, "/possible") != 0 && strcmp(name, "/present") != 0))
    return false;
  char list[16] = "0\n";
  engine_lock();
  if (count > 1) snprintf(list, sizeof list, "0-%u\n", count - 1);
  engine_unlock();
  return substitute(descriptor, list, strlen(list));
}

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

long files_open(Syscall *call) {
  bool has_directory = call->number != SYS_open;
  int directory = has_directory ? (int)call->arguments[0] : AT_FDCWD;
  const char *path = (const char *)call->arguments[has_directory];
  long result = syscall_usual(call);
  if (result < 0 || user_string_length((TargetAddress)path, PATH_MAX - 1) <= 0) return result;
  if (proc_is_own_file(directory, path, "maps")) {
    hide_engine_mappings(result);
  } else if (starts_with(path, PROCESSORS_FOLDER)) {
    if (!list_processors(result, path + strlen(PROCESSORS_FOLDER))) steady_note(RAW_VARIES_PROCESSORS);
  } else if (starts_with(path, "/proc/") || starts_with(path, "/sys/")) {
    steady_note(RAW_VARIES_SYSTEM_FILES);
  }
  return result;
}
