// Writes beside the file, and renames.
#include "cli/result_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

static bool is_same_file(const struct stat *status, const char *path) {
  struct stat other;
  return stat(path, &other) == 0 && other.st_dev == status->st_dev && other.st_ino == status->st_ino;
}

// `old` is the file that is there, or NULL.
static FILE *open_beside(ResultFile *file, const struct stat *old) {
  file->path = old ? realpath(file->name, NULL) : strdup(file->name);
  if (!file->path || (old && access(file->path, W_OK) != 0)) return NULL;
  file->temporary = memory_format("%.*s.census-%d", (int)(basename(file->path) - file->path), file->path, getpid());
  FILE *stream = fopen(file->temporary, "wxe");
  if (stream && old) fchmod(fileno(stream), old->st_mode & ACCESSPERMS);
  return stream;
}

static bool release(ResultFile *file, int failure, Error *err) {
  free(file->path);
  free(file->temporary);
  return !failure || error_set(err, "cannot write %s: %s", file->name, strerror(failure));
}

bool result_file_spares(const char *name, const char *input, Error *err) {
  struct stat status;
  return stat(name, &status) != 0 || !is_same_file(&status, input) ||
         error_set(err, "%s is the profile itself; choose another file with -o", name);
}

bool result_file_open(ResultFile *file, const char *name, const char *input, Error *err) {
  *file = (ResultFile){.stream = stdout, .name = name};
  if (!name || strcmp(name, "-") == 0) return true;
  if (!*name) return error_set(err, "-o needs the name of a file, or - for standard output");
  struct stat status;
  bool exists = stat(name, &status) == 0;
  if (!result_file_spares(name, input, err)) return false;
  if (exists && is_same_file(&status, "/proc/self/fd/1")) return true;
  file->stream = exists && !S_ISREG(status.st_mode) ? fopen(name, "we") : open_beside(file, exists ? &status : NULL);
  return file->stream || release(file, errno, err);
}

bool result_file_close(ResultFile *file, bool is_whole, Error *err) {
  if (file->stream == stdout) return is_whole;  // output_finish checks it
  int failure = ferror(file->stream) ? errno : 0;
  if (fclose(file->stream) != 0 && !failure) failure = errno;
  if (file->temporary && is_whole && !failure && rename(file->temporary, file->path) != 0) failure = errno;
  if (file->temporary && (failure || !is_whole)) unlink(file->temporary);
  return release(file, is_whole ? failure : 0, err) && is_whole;
}
