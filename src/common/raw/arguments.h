// Which arguments of a process are recorded. Those that the user did not type may hold secrets, so only the program and
// the names of files are kept. The agent uses this too, so it needs no C library.
#pragma once

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/kernel.h"

// What stands for each run of arguments that are left out.
#define ARGUMENTS_LEFT_OUT "..."

static inline bool argument_is_file(int folder, const char *word) {
  struct stat status;
  return KERNEL(SYS_newfstatat, folder, word, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) == 0;
}

// As FILE or --option=FILE.
static inline bool argument_names_file(int folder, const char *word) {
  const char *end = word;
  while (*end == '-' || (*end >= 'a' && *end <= 'z')) end++;
  return argument_is_file(folder, word) || (*word == '-' && *end == '=' && argument_is_file(folder, end + 1));
}

// Start with a zeroed one, and set the first two.
typedef struct {
  int folder;           // the process's current one, or AT_FDCWD
  const char *program;  // its path, which stands in for a first argument that is not its name
  bool has_begun, is_leaving_out;
} ArgumentFilter;

// What to record for the next argument; NULL for nothing.
static inline const char *arguments_filter(ArgumentFilter *filter, const char *word) {
  if (!filter->has_begun) {
    filter->has_begun = true;
    size_t length = strlen(word), whole = strlen(filter->program);
    bool is_name = length <= whole && memcmp(filter->program + whole - length, word, length) == 0;
    return is_name || argument_is_file(filter->folder, word) ? word : filter->program;
  }
  bool was_leaving_out = filter->is_leaving_out;
  filter->is_leaving_out = !argument_names_file(filter->folder, word);
  return !filter->is_leaving_out ? word : was_leaving_out ? NULL : ARGUMENTS_LEFT_OUT;
}
