// This process's place in a job that mpirun or srun started.
#pragma once

#include <limits.h>
#include <stdint.h>

// A zeroed one is that of a process that no launcher started.
typedef struct {
  uint32_t is_launched;
  uint32_t number;
  uint32_t job_size;  // or 0 if the launcher does not say
  char host[HOST_NAME_MAX + 1];
} Rank;

Rank rank_of_this_process(void);
