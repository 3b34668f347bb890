// Reads /proc.
#include "launch/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool process_status(pid_t pid, ProcessStatus *status) {
  char path[32], line[1024] = {0};
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  ssize_t length = read(descriptor, line, sizeof line - 1);
  close(descriptor);

  const char *after_name = length > 0 ? strrchr(line, ')') : NULL;
  char state;
  int threads;
  if (!after_name ||
      sscanf(after_name, ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d %*s %" SCNu64, &state,
             &status->parent, &threads, &status->start_time) != 4)
    return false;
  status->is_stopped = state == 'T';
  status->is_dead = (state == 'Z' || state == 'X') && threads <= 1;
  return true;
}

void process_reserve_standard_descriptors(void) {
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);  // takes the lowest free number
}

void process_release_descriptors(int kept, int also_kept) {
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  process_reserve_standard_descriptors();
  DIR *open_ones = opendir("/proc/self/fd");  // containers often deny close_range
  if (!open_ones) return;
  for (struct dirent *entry; (entry = readdir(open_ones));) {
    int descriptor = (int)strtol(entry->d_name, NULL, 10);
    if (descriptor > STDERR_FILENO && descriptor != kept && descriptor != also_kept && descriptor != dirfd(open_ones))
      close(descriptor);
  }
  closedir(open_ones);
}
