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
#include "launch/run_file.h"
#include "profile/draft.h"
#include "raw/outputs.h"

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

// NULL, with errno set, if the current folder is gone or the links loop.
static char *absolute_path(const char *name) {
  char *path = realpath(name, NULL);
  if (path) return path;
  char *target = draft_target(name);
  if (!target || target[0] == '/') return target;
  char *folder = get_current_dir_name();
  if (folder) path = memory_format("%s/%s", folder, target);
  free(folder);
  free(target);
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

static bool spares_other_files(const Destination *destination, Error *err) {
  const char *path = destination->path;
  if (run_file_has_our_name(path) && access(path, F_OK) == 0)
    return error_set(err, "%s is a run that waits to be recovered; choose another file with -o", destination->name);
  if (destination->force) return true;
  if (!output_yields_to_profile(path))
    return error_set(err, "%s is not a census profile; choose another file with -o, or replace it with --force",
                     destination->name);
  return !output_is_profile(path) || output_yields_to_profile(destination->previous) ||
         error_set(err,
                   "the earlier profile would be kept as %s, which is not a census profile; choose another file "
                   "with -o, or replace it with --force",
                   destination->previous);
}

bool destination_check(const char *name, const char *kept_suffix, bool force, Destination *destination, Error *err) {
  *destination = (Destination){.name = memory_format("%s", name), .force = force};
  if (!*name || strcmp(name, "-") == 0)
    return error_set(err, "a profile is a database, not a stream; give -o the name of a file");
  destination->path = absolute_path(name);
  if (!destination->path && errno == ENOENT)
    return error_set(err, "cannot write %s in the current folder: %s", name, strerror(errno));
  if (destination->path && strcmp(destination->path, "/dev/null") == 0) return true;

  const char *obstacle = destination->path ? obstacle_at(destination->path) : strerror(errno);
  if (!obstacle) obstacle = obstacle_beside(destination->path);
  if (obstacle) return error_set(err, "cannot write %s: %s; choose another file with -o", name, obstacle);

  destination->previous = memory_format("%s%s", destination->path, kept_suffix);
  obstacle = output_is_profile(destination->path) ? obstacle_at(destination->previous) : NULL;
  if (!obstacle) return spares_other_files(destination, err);
  return error_set(err, "cannot keep the earlier profile as %s%s: %s; choose another file with -o", name, kept_suffix,
                   obstacle);
}

bool destination_write(const Destination *destination, const Profile *profile, Error *err) {
  const char *path = destination->path;
  return !destination->previous ||
         (spares_other_files(destination, err) &&
          profile_write(profile, path, output_is_profile(path) ? destination->previous : NULL, err));
}

void destination_keep_private(const char *input) {
  struct stat status;
  if (stat(input, &status) != 0) return;
  mode_t closed = (status.st_mode & S_IRGRP ? 0 : S_IRWXG) | (status.st_mode & S_IROTH ? 0 : S_IRWXO);
  umask(umask(ACCESSPERMS) | closed);
}

void destination_free(Destination *destination) {
  free(destination->name);
  free(destination->path);
  free(destination->previous);
}
