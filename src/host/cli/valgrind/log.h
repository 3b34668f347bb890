// The text of Valgrind's log for one process. Each line starts with ==PID==.
#pragma once

#include "base/text.h"
#include "query/metric.h"

typedef struct {
  uint32_t pid;
  Text text;  // the caller frees it
} ValgrindLog;

void valgrind_log_preamble(ValgrindLog *log, const char *tool, const char *command, uint32_t parent_pid);
void valgrind_log_warning(ValgrindLog *log, const char *text);
// `totals` has one for each event. Only callgrind lists them before its table.
void valgrind_log_totals(ValgrindLog *log, const Metrics *events, const uint64_t *totals, bool lists_events);
