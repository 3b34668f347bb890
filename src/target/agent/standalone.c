// A rewritten file runs without `record`. Its output is the raw file itself, which the first command to read it
// imports.
//
// Each process holds a shared lock on that file. One that finds the lock held joins the run; else it starts a new one.
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "agent/log.h"
#include "agent/modules.h"
#include "agent/system.h"
#include "raw/outputs.h"

enum { FIRST_FILE_BYTES = 16 << 20, CALIBRATION_NS = 200000, NS_PER_SECOND = 1000000000, MAX_LOCK_TRIES = 20000 };
enum { NAME_ROOM = RAW_PATH_MAX - 64 };

static char path[RAW_PATH_MAX], other_path[RAW_PATH_MAX];
static uint64_t inode, file_size;

static const char *find_variable(const Contents *environment, const char *prefix) {
  for (const char *entry = environment->text; entry < environment->text + environment->size;
       entry += strlen(entry) + 1) {
    const char *value = text_after(entry, prefix);
    if (value && *value) return value;
  }
  return NULL;
}

static uint64_t find_rank(const Contents *environment) {
  static const char names[][24] = {
      "OMPI_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK=", "MV2_COMM_WORLD_RANK=", "SLURM_PROCID="};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    const char *value = find_variable(environment, names[i]);
    if (value) return text_take_number(&value, 10);
  }
  return 0;
}

// False if the name is too long.
static bool choose_path(void) {
  Contents environment = system_read("/proc/self/environ");
  const char *name = find_variable(&environment, "CENSUS_OUTPUT=");
  if (!name) name = "census.data";
  char *end = path;
  if (*name != '/' && KERNEL(SYS_getcwd, path, NAME_ROOM) > 0) end = text_put(path + strlen(path), "/");
  for (; *name && end < path + NAME_ROOM; name++) {
    if (name[0] == '%' && (name[1] == 'p' || name[1] == 'r'))
      end = text_put_number(end, *++name == 'p' ? (uint64_t)KERNEL(SYS_getpid) : find_rank(&environment), 10);
    else
      end = text_put(end, (char[]){*(name += name[0] == '%' && name[1] == '%'), 0});
  }
  bool fits = !*name;
  contents_free(&environment);
  return fits;
}

// The pid and the start time, which exec keeps.
static uint64_t own_identity(void) {
  enum { FIELDS_FROM_NAME_TO_START = 20, PID_BITS = 22 };
  Contents status = system_read("/proc/self/stat");
  const char *field = status.text + status.size;
  while (field > status.text && *field != ')') field--;
  for (int spaces = 0; *field && spaces < FIELDS_FROM_NAME_TO_START;) spaces += *field++ == ' ';
  uint64_t identity = text_take_number(&field, 10) << PID_BITS | KERNEL(SYS_getpid);
  contents_free(&status);
  return identity;
}

static uint64_t read_clocks(uint64_t *ns) {
  uint64_t reading = 0, shortest = UINT64_MAX;
  for (int i = 0; i < 4; i++) {
    struct timespec now = {0};
    uint64_t before = raw_read_ticks();
    KERNEL(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    uint64_t taken = raw_read_ticks() - before;
    if (i && taken >= shortest) continue;
    shortest = taken;
    reading = before + taken / 2;
    *ns = (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
  }
  return reading;
}

static RawClock calibrate(void) {
  uint64_t start_ns, ns, start = read_clocks(&start_ns), reading;
  do reading = read_clocks(&ns);
  while (ns && ns - start_ns < CALIBRATION_NS);
  enum { SCALE = 1000 };  // against overflow
  return (RawClock){start, ns ? (reading - start) * (NS_PER_SECOND / SCALE) / (ns - start_ns) * SCALE : 0, 0};
}

static uint64_t size_limit(void) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  KERNEL(SYS_getrlimit, RLIMIT_FSIZE, &limit);
  return MIN(limit.rlim_cur, (uint64_t)1 << 40) / RAW_PAGE * RAW_PAGE;
}

// The file grows with the run, since users see it and copy it. fallocate never shortens it.
static bool grow_file(long result, size_t size) {
  (void)result;
  (void)size;
  uint64_t used = agent.writer.header->used, wanted = MIN(2 * used, size_limit());
  long file = used > file_size ? KERNEL(SYS_open, path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return true;
  struct stat status = {0};
  KERNEL(SYS_fstat, file, &status);
  if (status.st_ino == inode && KERNEL(SYS_fallocate, file, 0, wanted - RAW_PAGE, RAW_PAGE) == 0) file_size = wanted;
  KERNEL(SYS_close, file);
  return true;
}

static bool is_running_run(long file, uint64_t identity) {
  static RawHeader header;
  return KERNEL(SYS_pread64, file, &header, sizeof header, 0) == sizeof header &&
         memcmp(header.magic, RAW_MAGIC, sizeof header.magic) == 0 &&
         (header.founder == identity || KERNEL(SYS_flock, file, LOCK_EX | LOCK_NB) == -EWOULDBLOCK);
}

// Returns an empty file at the path, once an earlier profile has been moved away; or a negated errno.
static long make_way(void) {
  if (!output_yields_to_profile(path)) return -EEXIST;
  if (!output_is_profile(path)) return KERNEL(SYS_open, path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  text_put(text_put(other_path, path), ".old");
  if (!output_yields_to_profile(other_path)) return -EEXIST;
  KERNEL(SYS_rename, path, other_path);
  return output_create_like(path, other_path);
}

static long create_file(const RawPayload *payload, uint64_t identity) {
  static RawHeader header;
  uint64_t size = MIN(FIRST_FILE_BYTES, size_limit());
  if (size < 2UL * RAW_HEADER_BYTES) return -EFBIG;
  long file = make_way();
  if (file < 0) return file;
  memcpy(header.magic, RAW_MAGIC, sizeof header.magic);
  header.plan = payload->recording;
  header.clock = calibrate();
  header.used = RAW_HEADER_BYTES;
  header.mailbox.closed = true;
  header.founder = identity;
  long result = KERNEL(SYS_pwrite64, file, &header, sizeof header, 0);
  if (result == sizeof header && KERNEL(SYS_ftruncate, file, size) == 0) return file;
  KERNEL(SYS_unlink, path);
  KERNEL(SYS_close, file);
  return -ENOSPC;
}

// So that processes which start together make one run. The program's caller may hold this lock for ever.
static long lock_folder(void) {
  char *end = text_put(other_path, path);
  while (end > other_path && end[-1] != '/') end--;
  text_put(end, ".");
  long folder = KERNEL(SYS_open, other_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  for (int i = 0; i < MAX_LOCK_TRIES && KERNEL(SYS_flock, folder, LOCK_EX | LOCK_NB) == -EWOULDBLOCK; i++)
    KERNEL(SYS_sched_yield);
  return folder;
}

// Returns 0 or a negated errno.
static long open_output(const RawPayload *payload, RawOrigin *origin) {
  struct stat status = {0};
  if (KERNEL(SYS_stat, path, &status) == 0 && !S_ISREG(status.st_mode)) return -EISDIR;
  long failure = output_follow_links(path, other_path);
  if (failure || strlen(path) > NAME_ROOM) return failure ? failure : -ENAMETOOLONG;
  uint64_t identity = own_identity();
  long folder = lock_folder(), file = KERNEL(SYS_open, path, O_RDWR | O_CLOEXEC);
  *origin = file >= 0 && is_running_run(file, identity) ? RAW_ORIGIN_FORK : RAW_ORIGIN_FIRST;
  if (*origin == RAW_ORIGIN_FIRST) {
    KERNEL(SYS_close, file);
    file = create_file(payload, identity);
  }
  if (file >= 0) {
    KERNEL(SYS_flock, file, LOCK_SH | LOCK_NB);
    KERNEL(SYS_mmap, 0, RAW_PAGE, PROT_NONE, MAP_SHARED, file, 0);  // this keeps the lock
    KERNEL(SYS_fstat, file, &status);
    inode = status.st_ino;
    file_size = status.st_size;
    KERNEL(SYS_close, file);
  }
  KERNEL(SYS_close, folder);
  return MIN(file, 0);
}

static void complain(long error) {
  static char line[2 * RAW_PATH_MAX];
  const char *cause = error == -ENOENT                      ? "its folder does not exist"
                      : error == -EACCES || error == -EROFS ? "permission denied"
                      : error == -EEXIST                    ? "it or its .old is not a census profile"
                      : error == -EISDIR                    ? "it is not a regular file"
                      : error == -ENOSPC || error == -EFBIG ? "there is no room"
                      : error == -ENAMETOOLONG              ? "the name is too long"
                                                            : "it cannot be created or mapped";
  char *end = text_put(text_put(text_put(line, "census: cannot write "), path), ": ");
  end = text_put(text_put(end, cause), "; set CENSUS_OUTPUT. This run is not recorded.\n");
  KERNEL(SYS_write, STDERR_FILENO, line, end - line);
}

// Whoever starts a privileged program must not choose a file for it to write.
static void start(const RawPayload *payload) {
  RawOrigin origin = RAW_ORIGIN_FIRST;
  long result = choose_path() ? 0 : -ENAMETOOLONG;
  bool is_wanted = KERNEL(SYS_getuid) == KERNEL(SYS_geteuid) && KERNEL(SYS_getgid) == KERNEL(SYS_getegid) &&
                   !text_equal(path, "/dev/null");
  if (is_wanted && !result) result = open_output(payload, &origin);
  long started = agent_start(is_wanted && !result ? path : NULL, origin, 0, grow_file);
  agent.writer.capacity = UINT64_MAX;
  if (is_wanted && (result || started)) complain(result ? result : started);
}

__attribute__((used)) void agent_adopt(RawLink *link) {
  if (!agent.unforked) start((const RawPayload *)((uint8_t *)link - link->payload_distance));
  if (!agent.unforked || agent.is_stopped) return;
  lock_take();
  modules_adopt(link);
  lock_release();
}
