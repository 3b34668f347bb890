// Recognises paths into /proc, and finds what a process's `exe` there would name without the engine. Takes no lock.
#pragma once

#include <limits.h>
#include <stdbool.h>

// Whether the open file is in /proc.
bool proc_holds(long file);

// Whether the path ends in `name` and leads into this process's folder in /proc, or that of one of its threads.
bool proc_is_own_file(int directory, const char *path, const char *name);

// The pid of the calling thread's tracer, or 0.
long proc_own_tracer(void);
// Needs the engine lock.
bool proc_runs_engine(long pid);

typedef struct {
  char text[PATH_MAX];    // what readlink gives
  char target[PATH_MAX];  // a path that leads where the link does
} ExeLink;

// Returns false unless the path is the `exe` of a process that runs under the engine.
bool proc_find_exe(int directory, const char *path, ExeLink *link);
