// The rules for a file that an output replaces. A rewritten program follows them too, so they use no C library.
#pragma once

#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/kernel.h"
#include "raw/format.h"

// Whether the file is a profile of any version, as a database or still raw. A database's application id is at byte 68.
static inline bool output_is_profile(const char *path) {
  char head[72] = {0};
  long file = KERNEL(SYS_open, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  KERNEL(SYS_pread64, file, head, sizeof head, 0);
  KERNEL(SYS_close, file);
  return memcmp(head, RAW_MAGIC_STEM, sizeof RAW_MAGIC_STEM - 1) == 0 ||
         (memcmp(head, "SQLite format 3", 16) == 0 && memcmp(head + 68, "CENS", 4) == 0);
}

// Whether a profile may take this name without being forced to. A symbolic link is not followed, and is worth keeping.
static inline bool output_yields_to_profile(const char *path) {
  struct stat status = {0};
  return KERNEL(SYS_lstat, path, &status) != 0 ||
         (S_ISREG(status.st_mode) && (!status.st_size || output_is_profile(path)));
}

// Changes the path to the end of its chain of symbolic links, which need not exist. Returns 0 or a negated errno.
static inline long output_follow_links(char path[PATH_MAX], char scratch[PATH_MAX]) {
  enum { MAX_LINKS = 40 };
  struct stat status;
  long result = KERNEL(SYS_stat, path, &status);  // the kernel refuses a loop, and another user's link in /tmp
  if (result && result != -ENOENT) return result;
  for (int i = 0; i < MAX_LINKS; i++) {
    long size = KERNEL(SYS_readlink, path, scratch, PATH_MAX);
    if (size <= 0) return 0;
    size_t folder = scratch[0] == '/' ? 0 : strlen(path);
    while (folder && path[folder - 1] != '/') folder--;
    if (folder + (size_t)size >= PATH_MAX) return -ENAMETOOLONG;
    memcpy(path + folder, scratch, (size_t)size);
    path[folder + (size_t)size] = '\0';
  }
  return -ELOOP;
}

// Creates `path` with the owner, group, mode and access list of the file `model`, or as the umask says if there is
// none. The group loses its rights if it or the list cannot be kept. Returns a descriptor or a negated errno.
static inline long output_create_like(const char *path, const char *model) {
  struct stat old = {0};
  bool has_model = KERNEL(SYS_stat, model, &old) == 0;
  long file = KERNEL(SYS_open, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, has_model ? 0600 : 0666);
  if (file < 0 || !has_model) return file;
  bool keeps_group = KERNEL(SYS_fchown, file, -1, old.st_gid) == 0;
  if (KERNEL(SYS_fchown, file, old.st_uid, -1) != 0) old.st_mode |= S_IRUSR | S_IWUSR;
  char list[512];
  long size = KERNEL(SYS_getxattr, model, "system.posix_acl_access", list, sizeof list);
  if (size > 0 && keeps_group) {
    keeps_group = KERNEL(SYS_fsetxattr, file, "system.posix_acl_access", list, size, 0) == 0;
  } else {
    keeps_group &= size == -ENODATA || size == -EOPNOTSUPP;
    KERNEL(SYS_fremovexattr, file, "system.posix_acl_access");  // the folder's default
  }
  KERNEL(SYS_fchmod, file, old.st_mode & (keeps_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
  return file;
}
