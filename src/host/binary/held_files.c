// A ring of descriptors. While a file is held, no other can have its inode.
#include "binary/held_files.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binary/private.h"

enum { MAX_HELD = 256 };

typedef struct {
  uint64_t device, inode;
  int descriptor;
} HeldFile;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static HeldFile held[MAX_HELD];
static size_t added;

static const HeldFile *find(uint64_t device, uint64_t inode) {
  for (size_t i = 0; i < added && i < MAX_HELD; i++)
    if (held[i].device == device && held[i].inode == inode) return &held[i];
  return NULL;
}

void held_files_add(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return;
  pthread_mutex_lock(&lock);
  int descriptor = find(status.st_dev, status.st_ino) ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor >= 0) {
    if (added >= MAX_HELD) close(held[added % MAX_HELD].descriptor);
    held[added++ % MAX_HELD] = (HeldFile){status.st_dev, status.st_ino, descriptor};
  }
  pthread_mutex_unlock(&lock);
}

// A program may well use a memfd again for other contents, so that is copied.
static Binary *open_held(const char *path, const char *name, const BinaryOptions *options) {
  ElfFile file;
  Error ignored;
  if (!elf_file_open(&file, path, &ignored)) return NULL;
  if (strncmp(name, "/memfd:", strlen("/memfd:")) == 0) {
    ElfFile mapped = file;
    bool copied = elf_file_copy(&file, name, mapped.bytes, &ignored);
    file.identity = mapped.identity;
    elf_file_close(&mapped);
    if (!copied) return NULL;
  }
  free(file.path);
  file.path = memory_format("%s", name);
  return binary_adopt(&file, options, &ignored);
}

Binary *held_files_open(const FileIdentity *identity, const char *name, const BinaryOptions *options) {
  pthread_mutex_lock(&lock);
  const HeldFile *file = find(identity->device, identity->inode);
  char *path = file ? memory_format("/proc/self/fd/%d", file->descriptor) : NULL;
  FileIdentity now;
  bool is_unchanged = path && file_identify(path, &now) && memcmp(&now, identity, sizeof now) == 0;
  Binary *binary = is_unchanged ? open_held(path, name, options) : NULL;
  pthread_mutex_unlock(&lock);
  free(path);
  return binary;
}
