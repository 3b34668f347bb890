// What tells a file from any other, and from itself before a change. The raw file holds these too.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

typedef struct {
  uint64_t device, inode, size, mtime_ns;
} FileIdentity;

static inline FileIdentity file_identity(const struct stat *status) {
  uint64_t mtime_ns = (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
  return (FileIdentity){status->st_dev, status->st_ino, (uint64_t)status->st_size, mtime_ns};
}

// False if the path is not a regular file.
bool file_identify(const char *path, FileIdentity *identity);
