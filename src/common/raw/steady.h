// What the processes of a run with --reproducible or --cpu share.
#pragma once

#include <stdint.h>

// Things that a reproducible run met and that the engine cannot hold still.
typedef enum {
  RAW_VARIES_THREADS,
  RAW_VARIES_PROCESSES,
  RAW_VARIES_UNSCHEDULED,
  RAW_VARIES_WAITS,
  RAW_VARIES_STOPS,
  RAW_VARIES_OUTSIDE,
  RAW_VARIES_SIGNALS,
  RAW_VARIES_TIMERS,
  RAW_VARIES_ADDRESSES,
  RAW_VARIES_PIPES,
  RAW_VARIES_SOCKETS,
  RAW_VARIES_TERMINAL,
  RAW_VARIES_IDS,
  RAW_VARIES_PROCESSORS,
  RAW_VARIES_MACHINE,
  RAW_VARIES_SYSTEM_FILES,
  RAW_VARIES_FOLDERS,
  RAW_VARIES_FILE_TIMES,
  RAW_VARIES_FILE_SYSTEMS,
  RAW_VARIES_COUNT,
} RawVariation;

enum { RAW_MAX_INHERITED = 16 };

typedef struct {
  // Updated atomically by the run.
  uint32_t variations;          // bit N: RawVariation N
  uint64_t now_ns;              // the latest time that any thread has reached, from the run's start
  uint64_t uncounted_readings;  // of the clock, by threads outside the counted regions

  // For the schedule, and written by the thread that has the turn.
  uint64_t schedule;                      // the offset of its table, or 0
  uint64_t work, longest_chain;           // in instructions
  uint64_t inherited[RAW_MAX_INHERITED];  // the inodes of the pipes and sockets that the run was started with
} RawSteady;
