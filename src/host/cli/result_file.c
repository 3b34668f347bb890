// Writes beside the file, and renames.
#include "cli/result_file.h"

#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text_file.h"
#include "cli/format/output.h"
#include "compare/gate/baseline.h"
#include "profile/draft.h"
#include "raw/outputs.h"

static bool is_same_file(const struct stat *status, const char *path) {
  struct stat other;
  return stat(path, &other) == 0 && other.st_dev == status->st_dev && other.st_ino == status->st_ino;
}

static FILE *open_beside(ResultFile *file, bool exists) {
  file->path = draft_target(file->name);
  if (!file->path || (exists && access(file->path, W_OK) != 0)) return NULL;
  int descriptor = draft_create(file->path, &file->temporary);
  return descriptor < 0 ? NULL : fdopen(descriptor, "w");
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

bool result_file_is_baseline(const char *name) {
  Text text = {0};
  Error ignored;
  char *rest = text_file_read(name, &text, &ignored) ? text.items : NULL, *line = NULL;
  while (rest && (line = text_file_next_line(&rest)) && (!*(line = text_trim(line)) || *line == '#')) line = NULL;
  bool is_baseline = line && strncasecmp(line, BASELINE_HEADING, strlen(BASELINE_HEADING)) == 0;
  VECTOR_FREE(&text);
  return is_baseline;
}

static bool has_name_of_source(const char *path) {
  static const char sources[] =
      "@(*.@([chsdfmrly]|cc|cpp|cxx|c++|hh|hpp|hxx|inc|inl|ipp|tcc|asm|cu|cuh|f9[05]|f0[38]|rs|go|zig|ad[bs]|pas|py|"
      "pyx|"
      "p[lm]|rb|js|mjs|ts|java|kt|scala|cs|swift|mm|ml|hs|jl|nim|lua|php|tcl|sh|mk|cmake|am|ac|toml|y?(a)ml|md|rst|tex)"
      "|"
      "?(GNU)makefile|CMakeLists.txt|meson.build|Dockerfile|README|LICENSE)";
  return fnmatch(sources, basename(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static const char *kind_of_work(const char *name) {
  char *target = realpath(name, NULL);
  bool is_source = has_name_of_source(name) || (target && has_name_of_source(target));
  free(target);
  if (is_source) return "a source file";
  char head[SELFMAG + 1] = "";
  int descriptor = open(name, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return NULL;
  bool is_program = read(descriptor, head, SELFMAG) > 0 && (strcmp(head, ELFMAG) == 0 || strncmp(head, "#!", 2) == 0);
  close(descriptor);
  return is_program                      ? "a program"
         : output_is_profile(name)       ? "a profile"
         : result_file_is_baseline(name) ? "a baseline"
                                         : NULL;
}

bool result_file_spares_work(const char *name, Error *err) {
  struct stat status;
  const char *kind = stat(name, &status) == 0 && S_ISREG(status.st_mode) && status.st_size ? kind_of_work(name) : NULL;
  return !kind || error_set(err, "%s is %s", name, kind);
}

bool result_file_open(ResultFile *file, const char *name, const char *input, ResultGuard *guard, Error *err) {
  *file = (ResultFile){.stream = stdout, .name = name};
  if (!name || strcmp(name, "-") == 0) return true;
  if (!*name) return error_set(err, "-o needs the name of a file, or - for standard output");
  struct stat status;
  bool exists = stat(name, &status) == 0;
  if (!result_file_spares(name, input, err)) return false;
  if (exists && is_same_file(&status, "/proc/self/fd/1")) return true;
  if (exists && S_ISREG(status.st_mode) && status.st_size && guard && !guard(name, err)) {
    error_append(err, "; choose another file with -o, or replace it with --force");
    return false;
  }
  file->stream = exists && !S_ISREG(status.st_mode) ? fopen(name, "we") : open_beside(file, exists);
  return file->stream || release(file, errno, err);
}

bool result_file_close(ResultFile *file, bool is_whole, Error *err) {
  if (file->stream == stdout) {
    output_close(&(Output){.stream = stdout});  // which keeps errno for output_finish
    return is_whole;
  }
  int failure = ferror(file->stream) ? errno : 0;
  if (fclose(file->stream) != 0 && !failure) failure = errno;
  if (file->temporary && is_whole && !failure && rename(file->temporary, file->path) != 0) failure = errno;
  if (file->temporary && (failure || !is_whole)) unlink(file->temporary);
  return release(file, is_whole ? failure : 0, err) && is_whole;
}
