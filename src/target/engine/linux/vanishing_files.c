// The run shares a Bloom filter of the names of the files whose code it has mapped, so removing any other costs
// nothing.
#include "engine/linux/vanishing_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/kernel.h"
#include "base/map.h"
#include "engine/linux/syscall.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/process.h"
#include "raw/mailbox.h"

// Returns whether the name was in the filter.
static bool look_up(const char *path, bool adds) {
  const char *name = basename(path);
  uint64_t hash = hash_string(name);
  bool found = true;
  for (int i = 0; i < 3; i++, hash >>= 21) {
    uint64_t *word = &raw.header->code_names[hash / 64 % COUNT_OF(raw.header->code_names)], bit = UINT64_C(1)
                                                                                                  << hash % 64;
    if (__atomic_load_n(word, __ATOMIC_RELAXED) & bit) continue;
    found = false;
    if (adds) __atomic_fetch_or(word, bit, __ATOMIC_RELAXED);
  }
  return found;
}

static void hand_over(int descriptor, const struct stat *status) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%ld/fd/%d", KERNEL(SYS_gettid), descriptor);
  FileIdentity identity = file_identity(status);
  if (raw.header->recorder) raw_mailbox_ask(&raw, RAW_TOPIC_HOLD, path, &identity, false, &(size_t){0});
}

void vanishing_files_note(int descriptor, const char *path, const struct stat *status) {
  if (status->st_nlink && !strstr(path, " (deleted)"))
    look_up(path, true);
  else
    hand_over(descriptor, status);
}

// Unlike others, a descriptor of O_PATH can be closed without losing the process's locks on the file.
static void before_loss(uint64_t directory, TargetAddress name) {
  if (user_string_length(name, RAW_PATH_MAX) < 0 || !look_up((const char *)name, false)) return;
  engine_lock();
  int descriptor = (int)KERNEL(SYS_openat, directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  struct stat status;
  if (descriptor >= 0 && KERNEL(SYS_fstat, descriptor, &status) == 0 && S_ISREG(status.st_mode))
    hand_over(descriptor, &status);
  if (descriptor >= 0) KERNEL(SYS_close, descriptor);
  engine_unlock();
}

long sys_remove_name(Syscall *call) {
  bool has_directories = call->number != SYS_unlink && call->number != SYS_rename;
  size_t names = call->number == SYS_unlink || call->number == SYS_unlinkat ? 1 : 2;
  for (size_t i = 0; i < names; i++)
    before_loss(has_directories ? call->arguments[2 * i] : (uint64_t)AT_FDCWD,
                call->arguments[has_directories ? 2 * i + 1 : i]);
  return syscall_forward(call);
}
