// Images lie in a folder beside the raw file, named by their keys. A failure here only costs time.
#include "engine/reuse/reuse.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/map.h"
#include "engine/cache/cache.h"
#include "engine/process.h"
#include "engine/reuse/image.h"

enum { NAME_BYTES = 48, PRIVATE_FOLDER = 0700, PRIVATE_FILE = 0600 };
// Writing a byte of an image costs about this much less than translating one.
enum { WRITING_IS_CHEAPER = 12 };
enum { MAX_IMAGE_BYTES = 256 << 20, MAX_TOTAL_BYTES = 1 << 30, LEAST_FREE_SPACE_IN_IMAGES = 32 };

static bool is_allowed;
static uint64_t own_key;
static size_t inherited_code_bytes;

// A reproducible run has a layout of its own.
void reuse_allow(void) { is_allowed = !run.plan.reproducible; }

static uint64_t identity_of(const struct stat *status) {
  const uint64_t words[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size, (uint64_t)status->st_ctim.tv_sec,
                            (uint64_t)status->st_ctim.tv_nsec};
  return hash_bytes(words, sizeof words);
}

uint64_t reuse_note_start(int program) {
  struct stat status, engine;
  if (!is_allowed || KERNEL(SYS_fstat, program, &status) != 0 || KERNEL(SYS_stat, run.engine_path, &engine) != 0)
    return 0;
  uint64_t key = identity_of(&status) * 3 + identity_of(&engine);
  uint8_t *seen = &raw.header->reuse.seen[key / 8 % sizeof raw.header->reuse.seen], bit = (uint8_t)(1 << key % 8);
  return __atomic_fetch_or(seen, bit, __ATOMIC_RELAXED) & bit ? key : 0;
}

typedef struct {
  char path[RAW_PATH_MAX + sizeof RAW_IMAGES_SUFFIX];
  char name[NAME_BYTES];  // of this program's image
  int descriptor;
} Folder;

// An image is code, so it is taken only from a folder that no other user can write.
static bool open_folder(Folder *folder, const char *raw_path, bool creates) {
  snprintf(folder->path, sizeof folder->path, "%s" RAW_IMAGES_SUFFIX, raw_path);
  snprintf(folder->name, sizeof folder->name, "%" PRIx64, own_key);
  if (creates) KERNEL(SYS_mkdir, folder->path, PRIVATE_FOLDER);
  folder->descriptor = (int)KERNEL(SYS_open, folder->path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder->descriptor < 0) return false;
  struct stat status;
  if (KERNEL(SYS_fstat, folder->descriptor, &status) == 0 && status.st_uid == KERNEL(SYS_geteuid) &&
      !(status.st_mode & (S_IWGRP | S_IWOTH)))
    return true;
  KERNEL(SYS_close, folder->descriptor);
  return false;
}

// Returns the open file, or -1.
static int open_image(const Folder *folder, int access, ImageHeader *header) {
  int file = (int)KERNEL(SYS_openat, folder->descriptor, folder->name, access | O_CLOEXEC);
  if (file < 0) return -1;
  if (KERNEL(SYS_pread64, file, header, sizeof *header, 0) == sizeof *header && header->key == own_key) return file;
  KERNEL(SYS_close, file);
  return -1;
}

static size_t code_bytes(void) {
  size_t size = 0;
  for (Area area = 0; area < AREA_COUNT; area++) size += cache_offset(cache.areas[area].at);
  return size;
}

uint64_t reuse_begin(const char *raw_path, uint64_t key) {
  Folder folder;
  ImageHeader header;
  if (!(own_key = key)) return 0;
  layout_fix(hash_bytes(raw_path, strlen(raw_path)));
  if (!open_folder(&folder, raw_path, false)) return 0;
  int file = open_image(&folder, O_RDONLY, &header);
  bool adopted = file >= 0 && image_adopt(file, &header);
  if (file >= 0) KERNEL(SYS_close, file);
  KERNEL(SYS_close, folder.descriptor);
  if (!adopted) return 0;
  inherited_code_bytes = code_bytes();
  return header.log;
}

void reuse_forked(void) { inherited_code_bytes = code_bytes(); }

static size_t code_size(const ImageHeader *header) {
  size_t size = 0;
  for (Area area = 0; area < AREA_COUNT; area++) size += header->parts[area].size;
  return size;
}

// Adds this process's work to the debt of the latest image. Returns whether to replace that, and gives its size.
static bool is_due(const Folder *folder, const ImageHeader *own, size_t *replaced_size) {
  ImageHeader latest;
  int file = open_image(folder, O_RDWR, &latest);
  *replaced_size = file < 0 ? 0 : image_size(&latest);
  if (file < 0) return true;
  size_t now = code_bytes();
  latest.debt += now > inherited_code_bytes ? now - inherited_code_bytes : 0;
  inherited_code_bytes = now;
  KERNEL(SYS_pwrite64, file, &latest.debt, sizeof latest.debt, offsetof(ImageHeader, debt));
  KERNEL(SYS_close, file);
  return latest.debt >= code_size(own) / WRITING_IS_CHEAPER && code_size(own) > code_size(&latest);
}

// The program must not run short of space for the sake of speed.
static bool has_room(const Folder *folder, size_t size) {
  struct statfs disk;
  return size <= MAX_IMAGE_BYTES && raw.header->reuse.image_bytes + size <= MAX_TOTAL_BYTES &&
         KERNEL(SYS_fstatfs, folder->descriptor, &disk) == 0 &&
         disk.f_bavail / LEAST_FREE_SPACE_IN_IMAGES * (size_t)disk.f_bsize >= size;
}

static void save(const Folder *folder, const ImageHeader *header, size_t replaced_size) {
  char draft[NAME_BYTES];
  snprintf(draft, sizeof draft, "draft-%" PRIx64, header->log);
  int file = (int)KERNEL(SYS_openat, folder->descriptor, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE);
  if (file < 0) return;
  raw_writer_publish(&raw, raw_writer_reserve(&raw, RAW_BEQUEST, sizeof(RawRecord)), sizeof(RawRecord));
  bool written = !raw.lost && image_write(file, header);
  KERNEL(SYS_close, file);
  if (written) {
    KERNEL(SYS_unlinkat, folder->descriptor, folder->name, 0);  // ext4 would flush a file that is renamed over another
    written = KERNEL(SYS_renameat, folder->descriptor, draft, folder->descriptor, folder->name) == 0;
  }
  if (written)
    __atomic_fetch_add(&raw.header->reuse.image_bytes, image_size(header) - replaced_size, __ATOMIC_RELAXED);
  else
    KERNEL(SYS_unlinkat, folder->descriptor, draft, 0);
}

static bool run_goes_on(void) { return KERNEL(SYS_access, run.raw_path, F_OK) == 0; }

static bool may_write_files(void) {
  struct rlimit limit;
  return KERNEL(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit) == 0 && limit.rlim_cur >= MAX_IMAGE_BYTES;
}

void reuse_end(void) {
  ImageHeader header = {.key = own_key, .log = raw.log};
  Folder folder;
  size_t replaced_size;
  if (!own_key || raw.lost || code_bytes() == inherited_code_bytes || !image_describe(&header) || !may_write_files() ||
      !run_goes_on() || !open_folder(&folder, run.raw_path, true))
    return;
  if (is_due(&folder, &header, &replaced_size) && has_room(&folder, image_size(&header)))
    save(&folder, &header, replaced_size);
  if (!run_goes_on()) {  // `record` has tidied up meanwhile
    KERNEL(SYS_unlinkat, folder.descriptor, folder.name, 0);
    KERNEL(SYS_rmdir, folder.path);
  }
  KERNEL(SYS_close, folder.descriptor);
}
