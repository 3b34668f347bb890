// Each engine gives the kernel its program's auxiliary vector. That says where the program's headers are, and the
// process's `map_files` names the file that is mapped there, even once it has been renamed or deleted.
#include "engine/linux/proc.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>
#include <time.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/process.h"

enum { START_UP_WAITS = 500, WAIT_NS = 1000000, RANGE_BYTES = sizeof "ffffffffffffffff-ffffffffffffffff" };

// The path of a file in a process's folder, from which those beside it are reached.
typedef struct {
  int directory;
  const char *path;
  size_t folder_length;
} ProcPath;

static const char DELETED[] = " (deleted)";

bool proc_holds(long file) {
  struct statfs system;
  return KERNEL(SYS_fstatfs, file, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static bool ends_with(const char *text, const char *end) {
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

// Fails unless the path's last component is `name`.
static bool place_of(int directory, const char *path, const char *name, ProcPath *place) {
  if (!ends_with(path, name)) return false;
  *place = (ProcPath){directory, path, strlen(path) - strlen(name)};
  bool has_room = place->folder_length + sizeof "map_files/" + RANGE_BYTES <= PATH_MAX;
  return has_room && (!place->folder_length || path[place->folder_length - 1] == '/');
}

// Returns the path's end.
static char *path_beside(const ProcPath *place, const char *name, char path[PATH_MAX]) {
  return stpcpy(mempcpy(path, place->path, place->folder_length), name);
}

static long open_beside(const ProcPath *place, const char *name) {
  char path[PATH_MAX];
  path_beside(place, name, path);
  return KERNEL(SYS_openat, place->directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static void read_beside(const ProcPath *place, const char *name, void *buffer, size_t size) {
  long file = open_beside(place, name);
  if (file < 0) return;
  if (proc_holds(file)) KERNEL(SYS_read, file, buffer, size);
  KERNEL(SYS_close, file);
}

static bool read_link(int directory, const char *path, char text[PATH_MAX]) {
  long length = KERNEL(SYS_readlinkat, directory, path, text, PATH_MAX - 1);
  if (length > 0) text[length] = 0;
  return length > 0;
}

// The number after `label` in the process's `status`, or 0.
static long status_number(const ProcPath *place, const char *label) {
  char status[PAGE] = "";
  read_beside(place, "status", status, sizeof status - 1);
  const char *line = strstr(status, label);
  const char *digits = line ? line + strlen(label) : "";
  return (long)read_digits(&digits, 10);
}

static bool is_own(const ProcPath *place) {
  if (strcmp(place->path, "/proc/self/exe") == 0) return KERNEL(SYS_access, "/proc/self", F_OK) == 0;
  return status_number(place, "\nTgid:\t") == KERNEL(SYS_getpid);
}

long proc_own_tracer(void) {
  static const char FOLDER[] = "/proc/thread-self/";
  return status_number(&(ProcPath){AT_FDCWD, FOLDER, strlen(FOLDER)}, "\nTracerPid:\t");
}

bool proc_runs_engine(long pid) {
  char path[32], text[PATH_MAX];
  (void)snprintf(path, sizeof path, "/proc/%ld/exe", pid);
  return pid && read_link(AT_FDCWD, path, text) && strcmp(text, run.engine_path) == 0;
}

bool proc_is_own_file(int directory, const char *path, const char *name) {
  ProcPath place;
  return place_of(directory, path, name, &place) && is_own(&place);
}

static TargetAddress headers_address(const ProcPath *place) {
  Elf64_auxv_t entries[64] = {0};
  read_beside(place, "auxv", entries, sizeof entries);
  for (size_t i = 0; i < COUNT_OF(entries); i++)
    if (entries[i].a_type == AT_PHDR) return entries[i].a_un.a_val;
  return 0;
}

static bool range_holds(const char *range, TargetAddress address) {
  return read_digits(&range, 16) <= address && *range++ == '-' && address < read_digits(&range, 16);
}

// Writes the path of the entry of `map_files` for the program's headers.
static bool find_mapping(const ProcPath *place, char path[PATH_MAX]) {
  TargetAddress address = headers_address(place);
  long folder = address ? open_beside(place, "map_files") : -1;
  if (folder < 0) return false;
  _Alignas(struct dirent64) char entries[PAGE];
  bool found = false;
  for (long size; !found && (size = KERNEL(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
    for (const char *next = entries; !found && next < entries + size;) {
      const struct dirent64 *entry = (const struct dirent64 *)next;
      found = range_holds(entry->d_name, address);
      if (found) memccpy(path_beside(place, "map_files/", path), entry->d_name, 0, RANGE_BYTES);
      next += entry->d_reclen;
    }
  }
  KERNEL(SYS_close, folder);
  return found;
}

static bool find_program(const ProcPath *place, ExeLink *link) {
  return find_mapping(place, link->target) && read_link(place->directory, link->target, link->text);
}

static bool names_engine(const ExeLink *link) { return strcmp(link->text, run.engine_path) == 0; }

// Just after exec, the other engine has not loaded its program yet.
static bool find_others_program(const ProcPath *place, ExeLink *link) {
  for (int waits = 0; waits < START_UP_WAITS; waits++) {
    if (!read_link(place->directory, place->path, link->text) || !names_engine(link)) return false;
    if (find_program(place, link) && !names_engine(link)) return true;
    KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = WAIT_NS});
  }
  return false;
}

bool proc_find_exe(int directory, const char *path, ExeLink *link) {
  ProcPath place;
  if (!place_of(directory, path, "exe", &place)) return false;
  if (!is_own(&place)) {
    if (!find_others_program(&place, link)) return false;
  } else if (!find_program(&place, link) || names_engine(link)) {  // it has no descriptor to spare, for example
    memccpy(link->text, process_program_path(), 0, sizeof link->text);
    memcpy(link->target, link->text, sizeof link->target);
  }
  // Only a privileged process may open a file through `map_files`, so that is the last resort.
  if (!ends_with(link->text, DELETED)) memcpy(link->target, link->text, sizeof link->target);
  return true;
}
