// /proc/PID/exe names the program of a child, and follows a program that is renamed or deleted.
#include "helpers.h"

#include <limits.h>
#include <spawn.h>
#include <sys/stat.h>

static int links_to(pid_t pid, const char *path, const char *suffix) {
  char link[64], found[PATH_MAX] = "", expected[2 * PATH_MAX];
  snprintf(link, sizeof link, "/proc/%d/exe", pid);
  snprintf(expected, sizeof expected, "%s%s", path, suffix);
  return readlink(link, found, sizeof found - 1) > 0 && !strcmp(found, expected);
}

static int leads_to(pid_t pid, const char *path) {
  char link[64];
  struct stat seen, real;
  snprintf(link, sizeof link, "/proc/%d/exe", pid);
  return !stat(link, &seen) && !stat(path, &real) && seen.st_ino == real.st_ino;
}

static int vanish(const char *path) {
  char *moved;
  if (asprintf(&moved, "%s.moved", path) < 0) return 1;
  check("renamed", !rename(path, moved) && links_to(getpid(), moved, "") && leads_to(getpid(), moved));
  check("deleted", !unlink(moved) && links_to(getpid(), moved, " (deleted)"));
  return failures != 0;
}

int main(int argc, char **argv) {
  char *self = realpath(argv[0], NULL), *copy, *sleeper = realpath("/bin/sleep", NULL);
  if (argc > 1) return vanish(self);
  pid_t child;
  if (posix_spawn(&child, sleeper, NULL, NULL, (char *[]){"sleep", "60", NULL}, environ)) return 2;
  while (links_to(child, self, "")) sched_yield();  // the parent resumes before exec has finished
  check("a child's", links_to(child, sleeper, "") && leads_to(child, sleeper));
  kill(child, SIGKILL);
  status_of(child);

  if (asprintf(&copy, "%s.copy", self) < 0 || link(self, copy)) return 2;
  if (posix_spawn(&child, copy, NULL, NULL, (char *[]){copy, "vanish", NULL}, environ)) return 2;
  return status_of(child) || failures;
}
