// What is known of a run besides its raw file.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Among a run's last options, this and NAME=NUMBER make one of the profile's params instead.
#define IMPORT_PARAM_PREFIX "--param="

// What the raw file does not say. A zeroed one suits `recover` and `snapshot`. Everything is copied.
typedef struct {
  char *const *command;  // ends in NULL; if NULL, the first process's arguments are used
  char *const *options;  // those that decided what was measured; ends in NULL, or is NULL
  bool has_ended;        // the first process has ended, with wait_status
  int wait_status;
  uint64_t wall_time_ns;
} ImportRun;
