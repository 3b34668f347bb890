// Imports the raw file, and puts the profile in its place unless a process still writes to it.
#include "cli/recording/raw_input.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/recording/conclude.h"

// A new run may have taken the name meanwhile.
static bool is_still_there(const RunFile *file, const char *path) {
  struct stat opened, named;
  return fstat(file->descriptor, &opened) == 0 && stat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

// The raw file is then worth keeping, until the binary is back.
static bool lacks_binary(const Profile *profile) {
  VECTOR_EACH(module, &profile->modules) if (module->kind == MODULE_MISSING) return true;
  return false;
}

static bool is_of_another_version(const char *path) {
  char start[sizeof RAW_MAGIC_STEM] = "";
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  bool is_raw = read(descriptor, start, sizeof start - 1) > 0 && strcmp(start, RAW_MAGIC_STEM) == 0;
  close(descriptor);
  return is_raw;
}

Profile *raw_input_convert(const char *path, Error *err) {
  Error ignored;
  RunFile *file = run_file_open(path, &ignored);
  if (!file && is_of_another_version(path))
    error_set(err,
              "%s is from a program that another version of census instrumented; open it once with that version, or "
              "instrument the program again",
              path);
  if (!file) return NULL;
  bool is_finished = !run_file_has_our_name(path) && run_file_claim(file);
  Importer *importer = conclude_open_importer(file, false, err);
  Profile *profile = importer ? import_finish(importer, &(ImportRun){.options = file->request.options}) : NULL;
  import_close(importer);
  char *real_path = realpath(path, NULL);
  if (profile && is_finished && !lacks_binary(profile) && real_path && is_still_there(file, real_path))
    profile_write(profile, real_path, NULL, &ignored);
  free(real_path);
  run_file_close(file);
  return profile;
}
