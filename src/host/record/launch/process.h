// Facts about other processes, and this one's descriptors.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
  pid_t parent;
  bool is_stopped;
  bool is_dead;         // every thread has ended, and nobody has waited for it yet
  uint64_t start_time;  // in clock ticks since boot
} ProcessStatus;

// False if there is no such process.
bool process_status(pid_t pid, ProcessStatus *status);

// Fills closed standard descriptors, so that no file of ours takes their numbers. exec closes them again.
void process_reserve_standard_descriptors(void);

// Lets go of every descriptor but standard error and two others, so that the reader of a pipe sees its end as soon as
// the program closes it.
void process_release_descriptors(int kept, int also_kept);
