// A descriptor is judged each time it is read, so it does not matter how the program came by it.
#include "engine/steady/files.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "base/kernel.h"
#include "engine/linux/user_memory.h"
#include "engine/steady/notes.h"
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
