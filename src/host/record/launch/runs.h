// Finds the raw files of other runs: those still being recorded, and those whose census was killed.
#pragma once

#include "base/vector.h"
#include "launch/run_file.h"

// The run that a process records or is part of. The caller closes the result.
RunFile *runs_find_by_pid(pid_t pid, Error *err);

typedef struct {
  char *path;
  struct timespec changed;
  uint64_t disk_bytes;
} RunEntry;

typedef VECTOR(RunEntry) RunList;

// This user's raw files in TMPDIR, the newest first. The caller frees the list.
RunList runs_list(void);
void runs_free(RunList *runs);
// Opens and claims a run. NULL if another census has it, or it is not of this version.
// Sets err only if the file cannot be read.
RunFile *runs_claim(const RunEntry *run, Error *err);
// Whether the census that made the file is gone. This takes no lock, so it never gets in the way of `recover`.
bool runs_seems_abandoned(const RunEntry *run);
