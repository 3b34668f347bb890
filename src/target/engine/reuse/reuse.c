// Names an image by all that its code depends on, checks it once in each run, and decides when to write a new one.
#include "engine/reuse/reuse.h"

#include <assert.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/platform/x86.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <time.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/map.h"
#include "base/memory.h"
#include "engine/cache/budget_tests.h"
#include "engine/cache/flush.h"
#include "engine/cache/invalidate.h"
#include "engine/code_map.h"
#include "engine/process.h"
#include "engine/reuse/image.h"
#include "engine/reuse/kept.h"
#include "engine/reuse/legacy.h"

enum { NAME_BYTES = 48, PRIVATE_FOLDER = 0700, PRIVATE_FILE = 0600 };
// Writing the image of some work costs about this much less than doing it.
enum { WRITING_IS_CHEAPER = 12 };
enum { MAX_IMAGE_BYTES = 256 << 20, LEAST_FREE_SPACE_IN_IMAGES = 32 };
// The translations of a file that has changed stay in an image, so after this many changes it starts afresh.
enum { MAX_CHANGED_FILES = 24 };
enum { HEIRLOOM_TRIES = 8, COARSEST_TICK_SECONDS = 2 };
// From this size on, an image has a note. That takes its debt, so that the image's own file never changes, and says
// whether the file has been checked since the machine started.
enum { LARGE_IMAGE_BYTES = 8 << 20 };

typedef struct {
  uint64_t debt, seal;
} Note;

static uint64_t own_key;  // 0 if translations are not reused
static char folder_path[RAW_PATH_MAX];
static uint64_t adopted_checksum;  // or 0
static uint64_t adopted_heirloom;
static bool is_forbidden;

static uint64_t identity_of(const struct stat *status) {
  const uint64_t words[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size, (uint64_t)status->st_ctim.tv_sec,
                            (uint64_t)status->st_ctim.tv_nsec};
  return hash_bytes(words, sizeof words);
}

static uint64_t identity_at(int folder, const char *path) {
  struct stat status;
  return KERNEL(SYS_newfstatat, folder, path, &status, AT_EMPTY_PATH) == 0 ? identity_of(&status) : 0;
}

uint64_t reuse_key_of(int program) { return own_key ? identity_at(program, "") : 0; }

// The model, and the features that the kernel lets programs use.
static uint64_t identity_of_processor(void) {
  unsigned words[(CPUID_INDEX_7_ECX_1 + 1) * 4 + 1] = {__x86_get_cpuid_feature_leaf(CPUID_INDEX_1)->cpuid_array[0]};
  for (size_t leaf = 0; leaf <= CPUID_INDEX_7_ECX_1; leaf++)
    memcpy(words + 1 + 4 * leaf, __x86_get_cpuid_feature_leaf((unsigned)leaf)->active_array, 4 * sizeof *words);
  return hash_bytes(words, sizeof words);
}

static uint64_t identity_of_triggers(const RawTriggers *triggers) {
  uint8_t kinds[RAW_MAX_TRIGGERS];
  size_t count = MIN(triggers->count, RAW_MAX_TRIGGERS);
  for (size_t i = 0; i < count; i++)
    kinds[i] = (uint8_t)(triggers->all[i].kind * RAW_ROLE_COUNT + triggers->all[i].role);
  return hash_bytes(kinds, count);
}

static uint64_t identity_of_tools(const char tools[RAW_TOOLS_BYTES]) {
  uint64_t identity = 0;
  for (size_t at = 0, index = 0, size; at < RAW_TOOLS_BYTES - 1 && (index % 2 || tools[at]); at += size + 1, index++) {
    size = strlen(tools + at);
    const uint64_t words[] = {identity, index % 2 ? hash_bytes(tools + at, size) : identity_at(AT_FDCWD, tools + at)};
    identity = hash_bytes(words, sizeof words);
  }
  return identity;
}

static uint64_t key_for(const RawHeader *header, uint64_t program) {
  RecordingPlan plan;
  memcpy(&plan, &header->plan, sizeof plan);
  plan.seed.given = plan.seed.value = 0;
  const uint64_t words[] = {program,
                            identity_at(AT_FDCWD, header->engine_path),
                            identity_of_processor(),
                            hash_bytes(&plan, sizeof plan),
                            header->hot_threshold,
                            identity_of_triggers(&header->triggers),
                            identity_of_tools(header->tools)};
  return program && words[1] ? hash_bytes(words, sizeof words) : 0;
}

// An image is code, so it is taken only from where no other user can write.
static int keep_if_private(int file) {
  struct stat status;
  if (file < 0) return -1;
  if (KERNEL(SYS_fstat, file, &status) == 0 && status.st_uid == KERNEL(SYS_geteuid) &&
      !(status.st_mode & (S_IWGRP | S_IWOTH)))
    return file;
  KERNEL(SYS_close, file);
  return -1;
}

static int open_folder(void) {
  return keep_if_private((int)KERNEL(SYS_open, folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC));
}

typedef struct {
  char text[NAME_BYTES];
} Name;

static Name name_with(const char *suffix) {
  Name name;
  snprintf(name.text, sizeof name.text, "%016" PRIx64 "%s", own_key, suffix);
  return name;
}

static Name own_name(void) { return name_with(""); }

static int open_private(int folder, Name name, int flags) {
  return keep_if_private(
      (int)KERNEL(SYS_openat, folder, name.text, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, PRIVATE_FILE));
}

static void remove_image(int folder) {
  Name names[] = {own_name(), name_with(".note")};
  for (size_t i = 0; i < COUNT_OF(names); i++) KERNEL(SYS_unlinkat, folder, names[i].text, 0);
}

static bool may_write_files(void) {
  struct rlimit limit;
  return KERNEL(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit) == 0 && limit.rlim_cur >= MAX_IMAGE_BYTES;
}

// Returns the open file, or -1.
static int open_image(int folder, int access, ImageHeader *header) {
  int file = open_private(folder, own_name(), access);
  if (file < 0) return -1;
  if (KERNEL(SYS_pread64, file, header, sizeof *header, 0) == sizeof *header && header->key == own_key &&
      KERNEL(SYS_lseek, file, 0, SEEK_END) == (long)image_size(header))
    return file;
  KERNEL(SYS_close, file);
  return -1;
}

// An heirloom is an image's file that this run has checked or written, with the log that has its legacy.
static uint64_t heirloom_of(int file, const ImageHeader *header) {
  struct stat status = {0};
  KERNEL(SYS_fstat, file, &status);
  const uint64_t words[] = {header->checksum, status.st_ino, (uint64_t)status.st_mtim.tv_sec,
                            (uint64_t)status.st_mtim.tv_nsec};
  return hash_bytes(words, sizeof words);
}

static uint64_t *heirloom_slot(RawReuse *reuse, uint64_t file, size_t try) {
  return &reuse->heirlooms[(file + try) % COUNT_OF(reuse->heirlooms)];
}

static uint64_t find_heirloom(RawReuse *reuse, uint64_t file) {
  for (size_t try = 0; try < HEIRLOOM_TRIES; try++) {
    uint64_t slot = __atomic_load_n(heirloom_slot(reuse, file, try), __ATOMIC_ACQUIRE);
    if (slot >> 32 == file >> 32) return (uint64_t)(uint32_t)slot * RAW_PAGE;
  }
  return 0;
}

static void add_heirloom(uint64_t file, uint64_t log) {
  uint64_t slot = file >> 32 << 32 | log / RAW_PAGE;
  size_t try = 0;
  while (try + 1 < HEIRLOOM_TRIES && *heirloom_slot(&raw.header->reuse, file, try)) try++;
  if (!raw.lost) __atomic_store_n(heirloom_slot(&raw.header->reuse, file, try), slot, __ATOMIC_RELEASE);
}

static bool is_in_tmpfs(int file) {
  struct statfs disk;
  return KERNEL(SYS_fstatfs, file, &disk) == 0 && disk.f_type == TMPFS_MAGIC;
}

// Changes with any write to the file, and with a crash that may have lost some. 0 if a write could still leave the
// file's time as it is, as one through a mapping does in tmpfs.
static uint64_t seal_of(int file) {
  enum { NS_PER_SECOND = 1000000000 };
  struct {
    uint64_t identity;
    struct timespec written;
    char boot[40];
  } facts = {0};
  struct stat status;
  struct timespec now;
  if (KERNEL(SYS_clock_gettime, CLOCK_REALTIME, &now) != 0 || KERNEL(SYS_fstat, file, &status) != 0) return 0;
  int64_t age_ns = (now.tv_sec - status.st_mtim.tv_sec) * NS_PER_SECOND + now.tv_nsec - status.st_mtim.tv_nsec;
  if (age_ns < (long)COARSEST_TICK_SECONDS * NS_PER_SECOND || is_in_tmpfs(file)) return 0;
  facts.identity = identity_of(&status);
  facts.written = status.st_mtim;
  long boot = KERNEL(SYS_open, "/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
  if (boot < 0) return 0;
  long size = KERNEL(SYS_read, boot, facts.boot, sizeof facts.boot);
  KERNEL(SYS_close, boot);
  return size > 0 ? hash_bytes(&facts, sizeof facts) : 0;
}

// Checks the file unless its note has the same seal. `is_own` says that this process has just written it.
static bool is_sound(int folder, int file, const ImageHeader *header, bool is_own) {
  uint64_t seal = image_size(header) >= LARGE_IMAGE_BYTES && may_write_files() ? seal_of(file) : 0;
  int note_file = seal ? open_private(folder, name_with(".note"), O_RDWR | O_CREAT) : -1;
  if (note_file < 0) return is_own || image_is_sound(file, header);
  Note note = {0};
  KERNEL(SYS_pread64, note_file, &note, sizeof note, 0);
  bool result = is_own || note.seal == seal || image_is_sound(file, header);
  if (result && note.seal != seal) KERNEL(SYS_pwrite64, note_file, &seal, sizeof seal, offsetof(Note, seal));
  KERNEL(SYS_close, note_file);
  return result;
}

static void adopt(RawReuse *reuse) {
  ImageHeader header;
  int folder = open_folder(), file = folder < 0 ? -1 : open_image(folder, O_RDONLY, &header);
  if (file >= 0) adopted_heirloom = heirloom_of(file, &header);
  if (file >= 0 && !find_heirloom(reuse, adopted_heirloom) && !is_sound(folder, file, &header, false)) {
    remove_image(folder);
  } else if (file >= 0 && image_adopt(file, &header)) {
    adopted_checksum = header.checksum;
  }
  if (file >= 0) KERNEL(SYS_close, file);
  if (folder >= 0) KERNEL(SYS_close, folder);
}

void reuse_begin(const Launch *launch) {
  RawHeader header;
  long file = KERNEL(SYS_open, launch->raw_path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  bool is_read = KERNEL(SYS_pread64, file, &header, sizeof header, 0) == sizeof header;
  KERNEL(SYS_close, file);
  header.engine_path[sizeof header.engine_path - 1] = header.reuse.folder[sizeof header.reuse.folder - 1] = 0;
  header.tools[sizeof header.tools - 1] = 0;
  if (!is_read) return;
  uint64_t key =
      key_for(&header, launch->previous_process ? launch->image_key : identity_at(AT_FDCWD, launch->program));
  if (!key || !layout_fix(header.plan.reproducible ? 0 : key)) return;
  own_key = launch->steady.runner ? ~key : key;  // under the schedule, all its code has the budget's tests
  if (*header.reuse.folder)
    memcpy(folder_path, header.reuse.folder, sizeof header.reuse.folder);
  else if (launch->previous_process)  // nothing could adopt the first process's
    snprintf(folder_path, sizeof folder_path, "%.4000s" RAW_IMAGES_SUFFIX, launch->raw_path);
  if (!*folder_path) return;
  legacy_begin();
  adopt(&header.reuse);
}

uint64_t reuse_find_log(void) {
  if (!adopted_checksum) return 0;
  uint64_t log = find_heirloom(&raw.header->reuse, adopted_heirloom);
  if (!log) add_heirloom(adopted_heirloom, log = legacy_publish());
  return log;
}

void reuse_forbid(void) {
  if (adopted_checksum && !is_forbidden) {
    code_map_disown_inherited();
    cache_request_flush();
  }
  is_forbidden = true;
}

void reuse_rely_on(uint64_t facts) {
  KEPT static uint64_t known;
  if (adopted_checksum && facts != known) reuse_forbid();
  known = facts;
}

// Keeps the file's time, so that it stays the same heirloom.
static void write_debt(int file, uint64_t debt) {
  struct stat status;
  if (KERNEL(SYS_fstat, file, &status) != 0) return;
  KERNEL(SYS_pwrite64, file, &debt, sizeof debt, offsetof(ImageHeader, debt));
  const struct timespec times[] = {{.tv_nsec = UTIME_NOW}, status.st_mtim};
  KERNEL(SYS_utimensat, file, 0, times, 0);
}

// Adds to the debt of the latest image. Returns whether to replace that, and gives its size.
static bool is_due(int folder, const ImageHeader *own, size_t news, size_t *replaced_size) {
  ImageHeader latest;
  int file = open_image(folder, O_RDWR, &latest);
  *replaced_size = file < 0 ? 0 : image_size(&latest);
  if (file < 0) return true;
  if (*replaced_size >= LARGE_IMAGE_BYTES) {
    static_assert(offsetof(Note, debt) == offsetof(ImageHeader, debt), "either file may hold it");
    KERNEL(SYS_close, file);
    if ((file = open_private(folder, name_with(".note"), O_RDWR | O_CREAT)) < 0) return false;
    KERNEL(SYS_pread64, file, &latest.debt, sizeof latest.debt, offsetof(Note, debt));
  }
  write_debt(file, latest.debt += news);
  KERNEL(SYS_close, file);
  // One that was not adopted may be of the same program, but far older or far less.
  return latest.debt >= own->work / WRITING_IS_CHEAPER &&
         (own->work > latest.work || latest.checksum == adopted_checksum);
}

// The program must not run short of space for the sake of speed.
static bool has_room(int folder, size_t size) {
  struct statfs disk;
  return size <= MAX_IMAGE_BYTES && raw.header->reuse.added_bytes + (int64_t)size <= RAW_MAX_IMAGES_BYTES &&
         KERNEL(SYS_fstatfs, folder, &disk) == 0 &&
         disk.f_bavail / LEAST_FREE_SPACE_IN_IMAGES * (size_t)disk.f_bsize >= size;
}

// In tmpfs, even reading a mapped hole takes a page, and raises SIGBUS if none is left.
static bool secure_holes(int file, size_t size) {
  return !is_in_tmpfs(file) || KERNEL(SYS_fallocate, file, 0, 0, size) == 0;
}

// Any later write will then change the file's time, however soon it comes.
static void date_back(int file) {
  const struct timespec times[] = {{.tv_nsec = UTIME_NOW}, {.tv_sec = KERNEL(SYS_time, 0) - COARSEST_TICK_SECONDS}};
  KERNEL(SYS_utimensat, file, 0, times, 0);
}

static void save(int folder, ImageHeader *header, size_t replaced_size) {
  code_map_drop_generated();
  if (run.plan.reproducible) invalidate_prepare();  // each heir maps its vDSO over this one
  image_describe(header);
  Name name = own_name(), draft;
  snprintf(draft.text, sizeof draft.text, "draft-%016" PRIx64 "-%ld", own_key ^ raw.log, KERNEL(SYS_getpid));
  int file = (int)KERNEL(SYS_openat, folder, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE);
  if (file < 0) return;
  raw_writer_publish(&raw, raw_writer_reserve(&raw, RAW_BEQUEST, sizeof(RawRecord)), sizeof(RawRecord));
  bool written = secure_holes(file, image_size(header)) && image_write(file, header);
  if (written) {
    date_back(file);
    add_heirloom(heirloom_of(file, header), raw.log);
    remove_image(folder);  // ext4 would flush a file that is renamed over another
    written = KERNEL(SYS_renameat, folder, draft.text, folder, name.text) == 0;
  }
  if (written) is_sound(folder, file, header, true);
  KERNEL(SYS_close, file);
  if (!written) KERNEL(SYS_unlinkat, folder, draft.text, 0);
  if (written)
    __atomic_fetch_add(&raw.header->reuse.added_bytes, (int64_t)(image_size(header) - replaced_size), __ATOMIC_RELAXED);
}

static bool run_goes_on(void) { return KERNEL(SYS_access, run.raw_path, F_OK) == 0; }

void reuse_end(void) {
  ImageHeader header = {.key = own_key, .work = legacy_size()};
  size_t news = legacy_take_news(), replaced_size;
  // The image came from a run with threads, and its tests would slow every run with one.
  bool is_slow = budget_is_tested(BUDGET_AT_LOOP) && !raw.header->steady.schedule;
  bool is_unfit = adopted_checksum && (is_slow || is_forbidden);
  if (!is_unfit &&
      (!news || is_forbidden || raw.lost || !image_describe(&header) || !may_write_files() || !run_goes_on()))
    return;
  bool is_the_runs = !*raw.header->reuse.folder;
  if (is_the_runs) KERNEL(SYS_mkdir, folder_path, PRIVATE_FOLDER);
  int folder = open_folder();
  if (folder < 0) return;
  bool is_worn = is_unfit || code_map_changed_files() > MAX_CHANGED_FILES;
  if (!is_worn && is_due(folder, &header, news, &replaced_size) && has_room(folder, image_size(&header)))
    save(folder, &header, replaced_size);
  bool is_late = is_the_runs && !run_goes_on();  // `record` has tidied up meanwhile
  if (is_worn || is_late) remove_image(folder);
  if (is_late) KERNEL(SYS_rmdir, folder_path);
  KERNEL(SYS_close, folder);
}
