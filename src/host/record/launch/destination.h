// Where a profile is to be written.
#pragma once

#include "base/error.h"

typedef struct {
  char *name;      // as the user would type it
  char *path;      // absolute, with links followed
  char *previous;  // where an earlier file at `path` is kept; NULL when the profile is to be discarded
} Destination;

// Replaces %p by this process's pid, %r by the MPI or Slurm rank and %% by %. The caller frees the result.
char *destination_expand(const char *pattern, Error *err);

// Checks that a profile could be written now, and changes nothing. Free the destination either way.
bool destination_check(const char *name, Destination *destination, Error *err);
void destination_free(Destination *destination);
