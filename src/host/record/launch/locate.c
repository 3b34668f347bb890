// Searches for executables.
#include "launch/locate.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#define DEFAULT_PATH "/bin:/usr/bin"

static bool is_file(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_executable(const char *path) { return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0; }

char *locate_program(const char *name, bool *exists, Error *err) {
  if (strchr(name, '/')) return memory_format("%s", name);
  Error refusal = {0};
  const char *folder = getenv("PATH");
  if (!folder) folder = DEFAULT_PATH;
  do {
    int length = (int)strcspn(folder, ":");
    char *path = memory_format("%.*s%s%s", length, folder, length ? "/" : "", name);  // an empty entry means here
    if (is_file(path)) {
      if (is_executable(path)) return path;
      if (!refusal.text[0]) error_set(&refusal, "cannot run %s: it is not executable; see chmod +x", path);
    }
    free(path);
    folder += length;
  } while (*folder++);

  *exists = refusal.text[0];
  if (*exists)
    *err = refusal;
  else
    error_set(err, "cannot run %s: not found in PATH", name);
  if (!*exists && is_file(name)) error_append(err, "; did you mean './%s'?", name);
  return NULL;
}

char *locate_installed(const char *name, Error *err) {
  char *self = realpath("/proc/self/exe", NULL);
  if (!self) {
    error_set(err, "cannot find census's own executable: %s; /proc must be mounted", strerror(errno));
    return NULL;
  }
  char *path = memory_format("%s/%s", dirname(dirname(self)), name);
  free(self);
  if (access(path, F_OK) == 0) return path;
  error_set(err, "cannot find %s: %s; build or install census again", path, strerror(errno));
  free(path);
  return NULL;
}

char *locate_part(const char *name, Error *err) {
  char *relative = memory_format("libexec/census/%s", name), *path = locate_installed(relative, err);
  free(relative);
  return path;
}

char *locate_binary(const char *name) {
  Error ignored;
  bool exists;
  char *path = strchr(name, '/') || access(name, F_OK) == 0 ? NULL : locate_program(name, &exists, &ignored);
  return path ? path : memory_format("%s", name);
}
