// Follows the XDG convention, and goes by the times that the file system keeps.
#include "base/cache_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vector.h"

enum { PRIVATE_FOLDER = 0700 };

static char *path_of(const char *name) {
  const char *base = getenv("XDG_CACHE_HOME");
  if (base && base[0] == '/') return memory_format("%s/census/%s", base, name);
  base = getenv("HOME");
  const struct passwd *user = base ? NULL : getpwuid(geteuid());
  if (user) base = user->pw_dir;
  return base && base[0] == '/' ? memory_format("%s/.cache/census/%s", base, name) : NULL;
}

static void make_parents(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, PRIVATE_FOLDER);
    *slash = '/';
  }
}

static bool is_private_folder(const char *path, int flags) {
  struct stat status;
  return fstatat(AT_FDCWD, path, &status, flags) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         !(status.st_mode & (S_IWGRP | S_IWOTH));
}

char *cache_folder_make(const char *name) {
  char *path = path_of(name);
  if (!path) return NULL;
  if (access(path, F_OK) != 0) make_parents(path);
  char *slash = strrchr(path, '/');
  *slash = '\0';
  bool is_safe = is_private_folder(path, 0);
  *slash = '/';
  if (is_safe) mkdir(path, PRIVATE_FOLDER);
  if (is_safe && is_private_folder(path, AT_SYMLINK_NOFOLLOW)) return path;
  free(path);
  return NULL;
}

typedef struct {
  time_t used_at;
  uint64_t size;
  char *name;
} StoredFile;

static int by_use(const void *left, const void *right) {
  time_t a = ((const StoredFile *)left)->used_at, b = ((const StoredFile *)right)->used_at;
  return (a > b) - (a < b);
}

void cache_folder_trim(const char *path, uint64_t max_bytes, size_t max_files) {
  DIR *folder = opendir(path);
  if (!folder) return;
  VECTOR(StoredFile) files = {0};
  uint64_t size = 0;
  for (struct dirent *entry; (entry = readdir(folder));) {
    struct stat status;
    if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode)) continue;
    time_t used_at = status.st_atime > status.st_mtime ? status.st_atime : status.st_mtime;
    VECTOR_PUSH(&files, (StoredFile){used_at, (uint64_t)status.st_size, memory_format("%s", entry->d_name)});
    size += (uint64_t)status.st_size;
  }
  VECTOR_SORT(&files, by_use);
  size_t count = files.count;
  VECTOR_EACH(file, &files) {
    if ((size > max_bytes || count > max_files) && unlinkat(dirfd(folder), file->name, 0) == 0) {
      size -= file->size;
      count--;
    }
    free(file->name);
  }
  VECTOR_FREE(&files);
  closedir(folder);
}
