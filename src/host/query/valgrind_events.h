// Valgrind's events, as metrics that no command can name.
#pragma once

#include "query/metric.h"

typedef enum { SYSTIME_OFF, SYSTIME_MS, SYSTIME_US, SYSTIME_NS } SystemTime;

typedef struct {
  ValgrindTool tool;
  bool caches, branches, bus;
  SystemTime system_time;
} ValgrindEventChoice;

// In the order that the tool has them. The caller frees the vector.
Metrics valgrind_events(ValgrindEventChoice choice);
