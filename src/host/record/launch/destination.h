// Where a profile is to be written.
#pragma once

#include "profile/profile.h"

typedef struct {
  char *name;      // as the user would type it
  char *path;      // absolute, with links followed
  char *previous;  // where an earlier profile at `path` is kept; NULL when the new one is to be discarded
  bool force;      // files of any kind may be replaced
} Destination;

// Replaces %p by this process's pid, %r by the MPI or Slurm rank and %% by %. The caller frees the result.
char *destination_expand(const char *pattern, Error *err);

// Checks that a profile could be written now, and changes nothing. Free the destination either way.
bool destination_check(const char *name, const char *kept_suffix, bool force, Destination *destination, Error *err);
// Checks again, since the program may have written there meanwhile.
bool destination_write(const Destination *destination, const Profile *profile, Error *err);
// New files of this process will be closed to those who cannot read the input.
void destination_keep_private(const char *input);
void destination_free(Destination *destination);
