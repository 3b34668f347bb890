// Names and creates drafts.
#include "profile/draft.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "raw/outputs.h"

char *draft_target(const char *name) {
  char path[PATH_MAX], scratch[PATH_MAX];
  errno = snprintf(path, sizeof path, "%s", name) >= PATH_MAX ? ENAMETOOLONG : (int)-output_follow_links(path, scratch);
  return errno ? NULL : memory_format("%s", path);
}

int draft_create(const char *path, char **temporary) {
  struct timespec now;  // ranks on several machines may have one pid
  clock_gettime(CLOCK_REALTIME, &now);
  int folder = (int)(basename(path) - path);
  *temporary = memory_format("%s%.*s.census-%d-%08lx", *path == '/' ? "" : "./", folder, path, getpid(), now.tv_nsec);
  long file = output_create_like(*temporary, path);
  if (file >= 0) return (int)file;
  free(*temporary);
  *temporary = NULL;
  errno = (int)-file;
  return -1;
}
