// No id that is shown has fewer digits than a real one, so text shrinks on its way to the kernel and grows coming back.
#include "engine/steady/id_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/param.h>
#include <sys/statfs.h>

#include "base/kernel.h"
#include "engine/linux/proc.h"
#include "engine/linux/user_memory.h"
#include "engine/steady/ids.h"
#include "engine/steady/notes.h"

#define DIGITS "0123456789"
enum { ID_DIGITS = 7, NUMBER_BYTES = sizeof "2147483647" };

// Unlike the C library's functions, it needs no lock.
static char *write_number(char *to, int number) {
  char digits[NUMBER_BYTES], *first = digits + sizeof digits;
  do *--first = (char)('0' + number % 10);
  while (number /= 10);
  return mempcpy(to, first, (size_t)(digits + sizeof digits - first));
}

// Copies the number that `from` may start with, and moves past it. Returns the copy's end.
static char *copy_id(char *to, const char **from, int (*exchange)(int id)) {
  const char *digits = *from;
  size_t count = strspn(digits, DIGITS);
  *from += count;
  if (!count || count > ID_DIGITS || *digits == '0') return mempcpy(to, digits, count);
  return write_number(to, exchange((int)read_digits(&digits, 10)));
}

// For what follows /proc/ or its task folder: ID, ID/task/ID, self/task/ID or task/ID, and then anything.
static void copy_path(char *to, const char *from, int (*exchange)(int id)) {
  static const char TASK[] = "task/";
  to = copy_id(to, &from, exchange);
  const char *task = starts_with(from, TASK) ? from : from + strcspn(from, "/") + (strchr(from, '/') != NULL);
  if (starts_with(task, TASK)) {
    to = mempcpy(to, from, (size_t)(task - from) + strlen(TASK));
    from = task + strlen(TASK);
    to = copy_id(to, &from, exchange);
  }
  memcpy(to, from, strlen(from) + 1);
}

static bool is_in_proc(int directory) {
  struct statfs system;
  if (directory != AT_FDCWD) return proc_holds(directory);
  return KERNEL(SYS_statfs, ".", &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

bool id_files_find_real_path(int directory, TargetAddress path, char real[PATH_MAX]) {
  const char *text = (const char *)path;
  if (user_string_length(path, PATH_MAX - 1) < ID_DIGITS) return false;
  size_t prefix = starts_with(text, "/proc/") ? strlen("/proc/") : 0;
  if (!prefix && *text == '/') return false;
  copy_path(mempcpy(real, text, prefix), text + prefix, ids_real);
  return strcmp(real, text) != 0 && (prefix || is_in_proc(directory));
}

static long read_link(Syscall *call, SyscallHandler *handler) {
  const uint64_t *arguments = call->arguments + (call->number == SYS_readlinkat);
  long size = handler(call);
  const char *path = (const char *)arguments[0];
  char real[4 * NUMBER_BYTES] = "", shown[8 * NUMBER_BYTES];
  if (size <= 0 || size >= (long)sizeof real ||
      (strcmp(path, "/proc/self") != 0 && strcmp(path, "/proc/thread-self") != 0))
    return size;
  copy_path(shown, memcpy(real, (const char *)arguments[1], (size_t)size), ids_shown);
  size = MIN((long)strlen(shown), (int)arguments[2]);
  for (long i = 0; i < size && user_is_readable(arguments[1] + (size_t)i); i++) ((char *)arguments[1])[i] = shown[i];
  return size;
}

// Some other folders of /proc have numbers for names too.
static bool is_task_folder(int directory, const struct dirent64 *entry) {
  char path[NUMBER_BYTES + sizeof "/status"];
  size_t digits = strspn(entry->d_name, DIGITS);
  if (entry->d_type != DT_DIR || !digits || digits > ID_DIGITS || entry->d_name[digits]) return false;
  int id = (int)read_digits(&(const char *){entry->d_name}, 10);
  memcpy(write_number(path, id), "/status", sizeof "/status");
  return ids_shown(id) != id && KERNEL(SYS_faccessat, directory, path, F_OK) == 0;
}

// An entry may grow from three words to four, so the kernel gets less room than the program has.
static long list_folder(Syscall *call, SyscallHandler *handler) {
  _Alignas(struct dirent64) char real[PAGE], shown[2 * PAGE];
  int directory = (int)call->arguments[0];
  TargetAddress buffer = call->arguments[1];
  if (!proc_holds(directory)) return handler(call);
  steady_note(RAW_VARIES_SYSTEM_FILES);
  call->arguments[1] = (uint64_t)real;
  call->arguments[2] = MIN((uint32_t)call->arguments[2] / 4 * 3, sizeof real);
  long size = handler(call);
  size_t used = 0;
  for (long at = 0; at < size; at += ((struct dirent64 *)(real + at))->d_reclen) {
    const struct dirent64 *entry = (struct dirent64 *)(real + at);
    struct dirent64 *copy = memcpy(shown + used, entry, entry->d_reclen);
    if (is_task_folder(directory, entry)) {
      copy_path(copy->d_name, entry->d_name, ids_shown);
      copy->d_reclen = ALIGN_UP(offsetof(struct dirent64, d_name) + ID_DIGITS + 1, sizeof(uint64_t));
    }
    used += copy->d_reclen;
  }
  return size <= 0 ? size : user_write(buffer, shown, used) ? (long)used : -EFAULT;
}

long id_files_run(Syscall *call, SyscallHandler *handler) {
  if (!raw.header->steady.first_id) return handler(call);
  if (call->number == SYS_readlink || call->number == SYS_readlinkat) return read_link(call, handler);
  return call->number == SYS_getdents64 ? list_folder(call, handler) : handler(call);
}

bool id_files_has_ids(const char *name) {
  return strcmp(name, "stat") == 0 || strcmp(name, "status") == 0 || strcmp(name, "children") == 0;
}

// Adds the text up to `end`. Bit N of `fields` says that its Nth word is an id, and the last bit goes for the rest.
static void show_words(const char *text, const char *end, int64_t fields, Text *shown) {
  for (; text < end; fields >>= 1) {
    char id[NUMBER_BYTES];
    if ((fields & 1) && strspn(text, DIGITS) <= ID_DIGITS)
      text_add_bytes(shown, id, (size_t)(copy_id(id, &text, ids_shown) - id));
    size_t rest = MIN(strcspn(text, " \t") + 1, (size_t)(end - text));
    text_add_bytes(shown, text, rest);
    text += rest;
  }
}

static bool labels_ids(const char *line) {
  static const char *const LABELS[] = {
      "Tgid:", "Pid:", "PPid:", "TracerPid:", "NStgid:", "NSpid:", "NSpgid:", "NSsid:"};
  for (size_t i = 0; i < COUNT_OF(LABELS); i++)
    if (starts_with(line, LABELS[i])) return true;
  return false;
}

void id_files_show(const char *name, const char *text, Text *shown) {
  enum { PARENT = 1 << 2, GROUP = 1 << 3, SESSION = 1 << 4, TERMINALS_GROUP = 1 << 6 };  // from the end of the name
  const char *name_end = strcmp(name, "stat") == 0 ? strrchr(text, ')') : NULL;
  if (name_end) {
    show_words(text, name_end, 1, shown);
    show_words(name_end, strchr(text, 0), PARENT | GROUP | SESSION | TERMINALS_GROUP, shown);
    return;
  }
  for (const char *line = text, *end; *line; line = end) {
    end = line + strcspn(line, "\n");
    end += *end != 0;
    show_words(line, end, strcmp(name, "children") == 0 || labels_ids(line) ? -1 : 0, shown);
  }
}

bool id_files_is_signalfd(int descriptor) {
  static const char FOLDER[] = "/proc/thread-self/fd/", EXPECTED[] = "anon_inode:[signalfd]";
  char path[sizeof FOLDER + NUMBER_BYTES], link[sizeof EXPECTED + 1] = "";
  *write_number(stpcpy(path, FOLDER), descriptor) = 0;
  return KERNEL(SYS_readlink, path, link, sizeof link - 1) > 0 && strcmp(link, EXPECTED) == 0;
}
