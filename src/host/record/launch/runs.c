// Searches TMPDIR and /proc for raw files.
#include "launch/runs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launch/process.h"

static int newest_first(const void *left, const void *right) {
  const struct timespec *a = &((const RunEntry *)left)->changed, *b = &((const RunEntry *)right)->changed;
  if (a->tv_sec != b->tv_sec) return a->tv_sec < b->tv_sec ? 1 : -1;
  return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

RunList runs_list(void) {
  RunList found = {0};
  DIR *folder = opendir(run_file_folder());
  if (!folder) return found;
  for (struct dirent *entry; (entry = readdir(folder));) {
    struct stat status;
    if (run_file_has_our_name(entry->d_name) &&
        fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
        status.st_uid == geteuid())
      VECTOR_PUSH(&found, (RunEntry){memory_format("%s/%s", run_file_folder(), entry->d_name), status.st_mtim,
                                     (uint64_t)status.st_blocks * S_BLKSIZE});
  }
  closedir(folder);
  VECTOR_SORT(&found, newest_first);
  return found;
}

void runs_free(RunList *runs) {
  VECTOR_EACH(run, runs) free(run->path);
  VECTOR_FREE(runs);
}

RunFile *runs_claim(const RunEntry *run, Error *err) {
  RunFile *file = run_file_open(run->path, err);
  if (!file || run_file_claim(file)) return file;
  run_file_close(file);
  return NULL;
}

bool runs_seems_abandoned(const RunEntry *run) {
  ProcessStatus status;
  return !process_status((pid_t)strtol(strchr(basename(run->path), '-') + 1, NULL, 10), &status) || status.is_dead;
}

// `record` and every process under the engine map the raw file. The caller frees the result, which may be NULL.
static char *mapped_raw_file(pid_t pid) {
  char maps_path[32], *line = NULL, *found = NULL;
  snprintf(maps_path, sizeof maps_path, "/proc/%d/maps", pid);
  FILE *maps = fopen(maps_path, "re");
  if (!maps) return NULL;
  for (size_t capacity = 0; !found && getline(&line, &capacity, maps) > 0;) {
    line[strcspn(line, "\n")] = 0;
    const char *path = strchr(line, '/');
    if (path && run_file_has_our_name(path)) found = memory_format("%s", path);
  }
  free(line);
  fclose(maps);
  return found;
}

RunFile *runs_find_by_pid(pid_t pid, Error *err) {
  ProcessStatus status;
  if (!process_status(pid, &status)) {
    error_set(err, "there is no process %d", pid);
    return NULL;
  }
  // A process that changed its user hides its mappings, but the census above it does not.
  for (pid_t next = pid; process_status(next, &status); next = status.parent) {
    char *path = mapped_raw_file(next);
    if (!path) continue;
    RunFile *file = run_file_open(path, err);
    free(path);
    return file;
  }
  error_set(err, "process %d is not part of a running 'census record', or belongs to another user", pid);
  return NULL;
}
