// The files in which a runtime names its code for perf. With --script-frames, what it writes there goes into the raw
// file. Those that only that option asked for are never made, so no ending can leave one behind.
#pragma once

#include "engine/linux/syscall.h"

typedef enum {
  LOG_PERF_MAP = 1 << 0,  // /tmp/perf-PID.map
  LOG_JITDUMP = 1 << 1,   // jit-PID.dump
  LOG_V8 = 1 << 2,        // isolate-ADDRESS-PID-v8.log, which V8 writes beside either
} CodeLog;

// Says which files the program would not write by itself, as CodeLog bits.
void code_logs_hide(unsigned logs);

// Each makes the call, or stands in for it. `path` is the call's own argument, and a readable string.
long code_logs_open(Syscall *call, const uint64_t *path);
long code_logs_write(Syscall *call);
