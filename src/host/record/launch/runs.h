// Finds the raw files of other runs: those still being recorded, and those whose census was killed.
#pragma once

#include "base/vector.h"
#include "launch/run_file.h"

enum { RUNS_KEPT_COUNT = 10, RUNS_KEPT_DAYS = 7 };

// The run that a process records or is part of. The caller closes the result.
RunFile *runs_find_by_pid(pid_t pid, Error *err);

// This user's newest abandoned run in TMPDIR, claimed; or NULL. `others` is set to the number of older ones.
RunFile *runs_find_abandoned(size_t *others);

// Removes this user's abandoned runs beyond the newest RUNS_KEPT_COUNT or older than RUNS_KEPT_DAYS, unless their
// program still runs.
void runs_remove_stale(void);
