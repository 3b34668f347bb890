// Expands and checks the name of a profile.
#include "launch/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "launch/rank.h"

char *destination_expand(const char *pattern, Error *err) {
  Rank rank = rank_of_this_process();
  char pid[16], number[16];
  snprintf(number, sizeof number, "%u", rank.number);
  snprintf(pid, sizeof pid, "%d", getpid());
  char *name = memory_zeroed(1, 1);
  for (const char *c = pattern; *c; c++) {
    const char *piece = (char[]){*c, 0};
    if (c[0] == '%' && c[1] && strchr("pr%", c[1])) {
      c++;
      if (*c != '%') piece = *c == 'p' ? pid : rank.is_launched ? number : NULL;
    }
    char *longer = piece ? memory_format("%s%s", name, piece) : NULL;
    free(name);
    name = longer;
    if (!name) {
      error_set(err,
                "%%r in %s needs a rank, but none of OMPI_COMM_WORLD_RANK, PMI_RANK and SLURM_PROCID is set; "
                "start census with mpirun or srun, or use %%p",
                pattern);
      break;
    }
  }
  return name;
}

// NULL, with errno set, if the current folder is gone.
static char *absolute_path(const char *name) {
  char *path = realpath(name, NULL);
  if (path) return path;
  if (name[0] == '/') return memory_format("%s", name);
  char *folder = get_current_dir_name();
  if (folder) path = memory_format("%s/%s", folder, name);
  free(folder);
  return path;
}

// Why the file, if there is one, must not or cannot be renamed or replaced; or NULL.
static const char *obstacle_at(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) return errno == ENOENT ? NULL : strerror(errno);
  if (S_ISDIR(status.st_mode)) return strerror(EISDIR);
  if (!S_ISREG(status.st_mode)) return "it is not a regular file";
  return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 ? NULL : strerror(errno);
}

// Only trying tells: permissions say nothing of /proc, a name that is too long, or a full disk.
static const char *obstacle_beside(const char *path) {
  char *trial = memory_format("%s.tmp-XXXXXX", path);
  int descriptor = mkostemp(trial, O_CLOEXEC);
  const char *obstacle = descriptor < 0 || write(descriptor, "", 1) < 0 ? strerror(errno) : NULL;
  if (descriptor >= 0) {
    unlink(trial);
    close(descriptor);
  }
  free(trial);
  return obstacle;
}

bool destination_check(const char *name, Destination *destination, Error *err) {
  *destination = (Destination){.name = memory_format("%s", name)};
  if (!*name || strcmp(name, "-") == 0)
    return error_set(err, "a profile is a database, not a stream; give -o the name of a file");
  destination->path = absolute_path(name);
  if (!destination->path) return error_set(err, "cannot write %s in the current folder: %s", name, strerror(errno));
  if (strcmp(destination->path, "/dev/null") == 0) return true;

  const char *obstacle = obstacle_at(destination->path);
  if (!obstacle) obstacle = obstacle_beside(destination->path);
  if (obstacle) return error_set(err, "cannot write %s: %s; choose another file with -o", name, obstacle);

  destination->previous = memory_format("%s.old", destination->path);
  obstacle = access(destination->path, F_OK) == 0 ? obstacle_at(destination->previous) : NULL;
  return !obstacle ||
         error_set(err, "cannot keep the earlier profile as %s.old: %s; choose another file with -o", name, obstacle);
}

void destination_free(Destination *destination) {
  free(destination->name);
  free(destination->path);
  free(destination->previous);
}
