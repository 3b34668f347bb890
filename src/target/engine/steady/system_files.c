// The descriptor that the program has opened is made one for a copy with other text.
#include "engine/steady/system_files.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "base/text.h"
#include "engine/linux/proc.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/steady/addresses.h"
#include "engine/steady/clocks.h"
#include "engine/steady/id_files.h"
#include "engine/steady/ids.h"
#include "engine/steady/notes.h"
#include "engine/steady/processors.h"

static Text read_text(long descriptor) {
  Text text = {0};
  for (long size = 1; size > 0; text.count += (size_t)MAX(size, 0)) {
    VECTOR_RESERVE(&text, text.count + PAGE + 1);
    size = KERNEL(SYS_read, descriptor, text.items + text.count, PAGE);
  }
  text.items[text.count] = 0;
  return text;
}

static void drop_engine_lines(Text *maps) {
  char *kept = maps->items;
  for (const char *line = maps->items, *end; (end = strchr(line, '\n')); line = end + 1) {
    const char *next = line;
    TargetAddress start = read_digits(&next, 16);
    next++;
    bool is_vsyscall_page = (int64_t)start < 0;
    if (!is_vsyscall_page && !addresses_are_used((AddressRange){start, read_digits(&next, 16)})) continue;
    memmove(kept, line, (size_t)(end + 1 - line));
    kept += end + 1 - line;
  }
  maps->count = (size_t)(kept - maps->items);
}

// Makes the descriptor one for a file with this text.
static bool substitute(long descriptor, const char *text, size_t size) {
  long copy = KERNEL(SYS_memfd_create, "census", MFD_CLOEXEC);
  if (copy < 0) {
    KERNEL(SYS_lseek, descriptor, 0, SEEK_SET);
    return false;
  }
  KERNEL(SYS_pwrite64, copy, text, size, 0);
  KERNEL(SYS_dup3, copy, descriptor, KERNEL(SYS_fcntl, descriptor, F_GETFD) == FD_CLOEXEC ? O_CLOEXEC : 0);
  KERNEL(SYS_close, copy);
  return true;
}

// The engine's own mappings move, and the C library parses all of them to find the stack.
static void hide_engine_mappings(long descriptor) {
  engine_lock();
  Text maps = read_text(descriptor);
  drop_engine_lines(&maps);
  if (!substitute(descriptor, maps.items, maps.count)) steady_note(RAW_VARIES_ADDRESSES);
  VECTOR_FREE(&maps);
  engine_unlock();
}

// Returns false for another process than the caller's.
static bool read_own_time(const Thread *caller, const char *path, int id, uint64_t *ns) {
  bool is_of_thread = strstr(path, "task/") || strstr(path, "thread-self/") || id != KERNEL(SYS_getpid);
  *ns = clocks_process_ns(caller->process);
  EACH_THREAD(thread) {
    if (thread->tid != id || thread->process != caller->process) continue;
    if (is_of_thread) *ns = clocks_thread_ns(thread);
    return true;
  }
  return false;
}

// Makes a `stat` of the run's agree with getrusage. Python reads it at each fork, and its count follows the digits.
static void hold_usage_still(const Thread *thread, const char *path, Text *stat) {
  enum { FIRST_FAULTS = 10, LAST_FAULTS = 13, USER_TIME, SYSTEM_TIME, START_TIME = 22 };  // as proc(5) numbers them
  const char *next = strrchr(stat->items, ')');
  int id = (int)read_digits(&(const char *){stat->items}, 10);
  if (!next || ids_shown(id) == id) return;
  uint64_t ns;
  bool is_own = read_own_time(thread, path, id, &ns);
  Text held = {0};
  text_add_bytes(&held, stat->items, (size_t)(++next - stat->items));
  for (int field = 3; *next; field++) {
    int length = 1 + (int)strcspn(next + 1, " ");
    if ((field >= FIRST_FAULTS && field <= LAST_FAULTS) || (is_own && field == SYSTEM_TIME))
      text_add(&held, " 0");
    else if ((is_own && field == USER_TIME) || field == START_TIME)
      text_add_format(&held, " %lu", (field == START_TIME ? START_UPTIME_NS : ns) / NS_PER_TICK);
    else
      text_add_bytes(&held, next, (size_t)length);
    next += length;
  }
  text_string(&held);
  VECTOR_FREE(stat);
  *stat = held;
}

// A file that has none of the run's ids stays the kernel's.
static void show_ids(const Thread *thread, long descriptor, const char *path) {
  const char *name = basename(path);
  Text shown = {0};
  engine_lock();
  Text real = read_text(descriptor);
  if (strcmp(name, "stat") == 0) hold_usage_still(thread, path, &real);
  id_files_show(name, real.items, &shown);
  if (real.count && strcmp(text_string(&shown), real.items) != 0)
    substitute(descriptor, shown.items, shown.count);
  else
    KERNEL(SYS_lseek, descriptor, 0, SEEK_SET);
  VECTOR_FREE(&real);
  VECTOR_FREE(&shown);
  engine_unlock();
}

static void list_processors(Text *text, Thread *thread, long descriptor) {
  (void)thread, (void)descriptor;
  text_add_format(text, processors_count() > 1 ? "0-%u\n" : "%u\n", processors_count() - 1);
}

// Each processor has been busy since the run began.
static void describe_load(Text *text, Thread *thread, long descriptor) {
  (void)descriptor;
  unsigned long busy = clocks_now(thread) / NS_PER_TICK, idle = START_UPTIME_NS / NS_PER_TICK;
  unsigned count = processors_count();
  text_add_format(text, "cpu  %lu 0 0 %lu 0 0 0 0 0 0\n", busy * count, idle * count);
  for (unsigned i = 0; i < count; i++) text_add_format(text, "cpu%u %lu 0 0 %lu 0 0 0 0 0 0\n", i, busy, idle);
  text_add_format(text, "intr 0\nctxt 0\nbtime %lu\nprocesses 1\nprocs_running 1\nprocs_blocked 0\n",
                  (START_DATE_NS - START_UPTIME_NS) / NS_PER_SECOND);
}

// Java reads these two as it runs, and its count follows their digits.
static void describe_memory_use(Text *text, Thread *thread, long descriptor) {
  (void)thread, (void)descriptor;
  text_add(text, "1048576\n");
}

static void keep_memory_limits(Text *text, Thread *thread, long descriptor) {
  (void)thread;
  Text real = read_text(descriptor);
  for (const char *line = real.items, *end; (end = strchr(line, '\n')); line = end + 1) {
    if (starts_with(line, "hierarchical_"))
      text_add_format(text, "%.*s\n", (int)(end - line), line);
    else
      text_add_format(text, "%.*s 0\n", (int)strcspn(line, " \n"), line);
  }
  VECTOR_FREE(&real);
}

#define PROCESSORS "/sys/devices/system/cpu"
#define GROUPS "/sys/fs/cgroup"

static const struct {
  const char *start, *name;
  void (*write)(Text *text, Thread *thread, long descriptor);
} HELD_FILES[] = {
    {PROCESSORS "/online", "online", list_processors},
    {PROCESSORS "/possible", "possible", list_processors},
    {PROCESSORS "/present", "present", list_processors},
    {"/proc/stat", "stat", describe_load},
    {GROUPS, "memory.usage_in_bytes", describe_memory_use},
    {GROUPS, "memory.current", describe_memory_use},
    {GROUPS, "memory.stat", keep_memory_limits},
};

static bool hold_still(Thread *thread, long descriptor, const char *path) {
  for (size_t i = 0; i < COUNT_OF(HELD_FILES) && processors_count(); i++) {
    if (!starts_with(path, HELD_FILES[i].start) || strcmp(strrchr(path, '/') + 1, HELD_FILES[i].name) != 0) continue;
    Text text = {0};
    engine_lock();
    HELD_FILES[i].write(&text, thread, descriptor);
    bool is_held = substitute(descriptor, text.items, text.count);
    VECTOR_FREE(&text);
    engine_unlock();
    return is_held;
  }
  return false;
}

long system_files_open(Syscall *call) {
  bool has_directory = call->number != SYS_open;
  int directory = has_directory ? (int)call->arguments[0] : AT_FDCWD;
  const char *path = (const char *)call->arguments[has_directory];
  long result = syscall_usual(call);
  if (result < 0 || user_string_length((TargetAddress)path, PATH_MAX - 1) <= 0) return result;
  if (proc_is_own_file(directory, path, "maps"))
    hide_engine_mappings(result);
  else if ((starts_with(path, "/proc/") || starts_with(path, "/sys/")) && !hold_still(call->thread, result, path))
    steady_note(starts_with(path, PROCESSORS) ? RAW_VARIES_PROCESSORS : RAW_VARIES_SYSTEM_FILES);
  if (raw.header->steady.first_id && id_files_has_ids(basename(path)) && proc_holds(result))
    show_ids(call->thread, result, path);
  return result;
}
