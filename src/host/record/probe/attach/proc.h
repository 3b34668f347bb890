// What /proc says about another process.
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/address.h"
#include "base/error.h"

// The value of a line of /proc/PID/status, as a number; -1 if there is none. Of "State" it is the letter.
long proc_status(pid_t pid, const char *key);

typedef struct {
  TargetAddress start, end;
  bool is_executable;
  const char *path;
  FILE *file;  // private, as the rest is
  char *line;
  size_t capacity;
} ProcMapping;

// for (ProcMapping mapping = proc_mappings(pid); proc_next_mapping(&mapping);) ... Run it to its end.
ProcMapping proc_mappings(pid_t pid);
bool proc_next_mapping(ProcMapping *mapping);
