// Creates, opens and removes raw files.
#include "launch/run_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vector.h"
#include "launch/process.h"

#define NAME_PREFIX "census-"
#define NAME_SUFFIX ".raw"
#define NOTE_MAGIC 0x3145544f4e4e5552u  // "RUNNOTE1"
#define MAX_CAPACITY ((uint64_t)1 << 40)

enum { LIST_COUNT = 3, MAX_STRING_BYTES = 1 << 24 };  // exec allows a command line of at most 6 MiB

// Followed by strings that each end in NUL: the output, then the command, the options and the debug folders.
typedef struct {
  uint64_t magic;
  RunState state;
  uint32_t list_lengths[LIST_COUNT];
  uint32_t string_bytes;
} Note;

typedef VECTOR(char) Bytes;

const char *run_file_folder(void) {
  const char *folder = getenv("TMPDIR");
  return folder && *folder ? folder : "/tmp";
}

bool run_file_has_our_name(const char *path) {
  return fnmatch(NAME_PREFIX "[0-9]*-??????" NAME_SUFFIX, basename(path), 0) == 0;
}

static void add_string(Bytes *strings, const char *string) {
  size_t size = strlen(string) + 1;
  VECTOR_RESERVE(strings, strings->count + size);
  memcpy(strings->items + strings->count, string, size);
  strings->count += size;
}

static Note encode_note(const RunRequest *request, Bytes *strings) {
  Note note = {.magic = NOTE_MAGIC};
  char *const *lists[LIST_COUNT] = {request->command, request->options, request->debug_dirs};
  add_string(strings, request->output);
  for (size_t list = 0; list < LIST_COUNT; list++)
    for (char *const *word = lists[list]; *word; word++, note.list_lengths[list]++) add_string(strings, *word);
  note.string_bytes = strings->count;
  return note;
}

// Makes the file as large as is allowed. Returns its size, or 0 with errno set.
static uint64_t grow(int descriptor, uint64_t least) {
  struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  uint64_t size = MIN(MAX_CAPACITY, limit.rlim_cur);
  for (errno = EFBIG; errno == EFBIG || errno == EINVAL; size /= 2) {
    size = ALIGN_DOWN(size, RAW_PAGE);
    if (size < least) break;
    if (ftruncate(descriptor, (off_t)size) == 0) return size;
  }
  return 0;
}

// On failure, errno says why.
static bool initialise(RunFile *file, const Note *note, const Bytes *strings) {
  uint64_t used = ALIGN_UP(RAW_HEADER_BYTES + sizeof *note + strings->count, RAW_PAGE);
  uint64_t capacity = grow(file->descriptor, used);
  if (!capacity) return false;
  errno = posix_fallocate(file->descriptor, 0, (off_t)used);  // so that a full disk is an error here, and no SIGBUS
  if (errno || pwrite(file->descriptor, note, sizeof *note, RAW_HEADER_BYTES) < 0 ||
      pwrite(file->descriptor, strings->items, strings->count, RAW_HEADER_BYTES + sizeof *note) < 0)
    return false;
  RawHeader *header = mmap(NULL, RAW_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, 0);
  if (header == MAP_FAILED) return false;
  madvise(header, RAW_HEADER_BYTES, MADV_RANDOM);  // reading ahead would fill the page cache with the file's holes
  file->header = header;
  header->capacity = capacity;
  header->used = used;
  flock(file->descriptor, LOCK_EX);  // before the magic, so that nobody takes the new run for an abandoned one
  memcpy(header->magic, RAW_MAGIC, sizeof header->magic);
  return true;
}

static bool create_empty(RunFile *file) {
  char *folder = realpath(run_file_folder(), NULL);
  if (!folder) return false;
  file->path = memory_format("%s/" NAME_PREFIX "%d-XXXXXX" NAME_SUFFIX, folder, getpid());
  free(folder);
  file->descriptor = mkostemps(file->path, strlen(NAME_SUFFIX), O_CLOEXEC);
  return file->descriptor >= 0 && fchmod(file->descriptor, 0600) == 0;  // whatever the umask, the engine must write
}

RunFile *run_file_create(const RunRequest *request, Error *err) {
  RunFile *file = memory_zeroed(1, sizeof *file);
  file->descriptor = file->id_claim = -1;
  file->request = *request;
  Bytes strings = {0};
  Note note = encode_note(request, &strings);
  if (!create_empty(file) || !initialise(file, &note, &strings)) {
    error_set(err, "cannot create the raw file in %s: %s; %s", run_file_folder(), strerror(errno),
              errno == EFBIG ? "raise the limit on file size (ulimit -f)"
                             : "set TMPDIR to a writable folder with free space");
    if (file->descriptor >= 0) run_file_remove(file);
    run_file_close(file);
    file = NULL;
  }
  VECTOR_FREE(&strings);
  return file;
}

// Leaves the request alone unless the strings are exactly those that the note promises.
static void decode_strings(RunFile *file, const Note *note) {
  uint64_t promised = 1, found = 0;
  for (size_t list = 0; list < LIST_COUNT; list++) promised += note->list_lengths[list];
  for (size_t i = 0; i < note->string_bytes; i++) found += !file->strings[i];
  if (found != promised || !note->list_lengths[0]) return;

  char *const **lists[LIST_COUNT] = {&file->request.command, &file->request.options, &file->request.debug_dirs};
  char **slot = file->lists = memory_zeroed(found + LIST_COUNT, sizeof *slot);
  char *string = file->strings;
  file->request.output = string;
  for (size_t list = 0; list < LIST_COUNT; list++, slot++) {
    *lists[list] = slot;
    for (size_t i = 0; i < note->list_lengths[list]; i++) *slot++ = string += strlen(string) + 1;
  }
}

static void read_note(RunFile *file) {
  Note note;
  if (pread(file->descriptor, &note, sizeof note, RAW_HEADER_BYTES) != sizeof note || note.magic != NOTE_MAGIC ||
      note.string_bytes > MAX_STRING_BYTES)
    return;
  file->state = note.state;
  file->strings = memory_zeroed(note.string_bytes, 1);
  if (pread(file->descriptor, file->strings, note.string_bytes, RAW_HEADER_BYTES + sizeof note) == note.string_bytes)
    decode_strings(file, &note);
}

static bool check_and_read(RunFile *file, Error *err) {
  struct stat status;
  if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
    return error_set(err, "cannot open %s: %s", file->path, strerror(errno));
  char magic[sizeof file->header->magic] = "";
  if (!S_ISREG(status.st_mode) || pread(file->descriptor, magic, sizeof magic, 0) != sizeof magic ||
      memcmp(magic, RAW_MAGIC, sizeof magic) != 0)
    return error_set(err, "%s is not a raw file of this version of census%s", file->path,
                     memcmp(magic, RAW_MAGIC_STEM, strlen(RAW_MAGIC_STEM)) == 0
                         ? "; recover it with the version that wrote it, or remove it yourself"
                         : "");
  if (status.st_uid == geteuid()) read_note(file);  // another user must not choose where we write
  return true;
}

RunFile *run_file_open(const char *path, Error *err) {
  static char *const none[] = {NULL};
  RunFile *file = memory_zeroed(1, sizeof *file);
  file->path = memory_format("%s", path);
  file->id_claim = -1;
  file->request = (RunRequest){.options = none, .debug_dirs = none};
  file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (check_and_read(file, err)) return file;
  run_file_close(file);
  return NULL;
}

void run_file_close(RunFile *file) {
  if (file->header) munmap(file->header, RAW_HEADER_BYTES);
  if (file->descriptor >= 0) close(file->descriptor);
  if (file->id_claim >= 0) close(file->id_claim);
  free(file->path);
  free(file->strings);
  free(file->lists);
  free(file);
}

bool run_file_claim(RunFile *file) { return flock(file->descriptor, LOCK_EX | LOCK_NB) == 0; }

void run_file_save_state(const RunFile *file) {
  // The page is allocated, and a run whose state is missing can still be recovered.
  (void)!pwrite(file->descriptor, &file->state, sizeof file->state, RAW_HEADER_BYTES + offsetof(Note, state));
}

bool run_file_program_is_running(const RunFile *file) {
  ProcessStatus status;
  return !file->state.has_ended && process_status((pid_t)file->state.pid, &status) && !status.is_dead &&
         status.start_time == file->state.start_time;
}

static void remove_images(const char *raw_path) {
  char *path = memory_format("%s" RAW_IMAGES_SUFFIX, raw_path);
  DIR *folder = fdopendir(open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (folder) {
    for (struct dirent *entry; (entry = readdir(folder));) unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
  }
  free(path);
}

void run_file_remove(const RunFile *file) {
  if (!run_file_has_our_name(file->path)) return;
  unlink(file->path);
  remove_images(file->path);
}
