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
  RAW_VARIES_TCP,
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

// A run shows its programs ids from a block of RAW_IDS. The blocks start above the kernel's limit on pids, and end
// before ids get an eighth digit. The first ids of a block stand for the session, the process group, `record` and the
// first process.
enum {
  RAW_FIRST_ID = 1 << 22,
  RAW_IDS = 1 << 14,
  RAW_ID_BLOCKS = (9999999 - RAW_FIRST_ID) / RAW_IDS,
  RAW_FIRST_IDS = 4
};

typedef struct {
  uint32_t first_id;  // of the run's block, or 0 if programs see the real ids. `record` sets it.
  int32_t real_ids[RAW_FIRST_IDS];

  // Updated atomically by the run.
  uint32_t variations;          // bit N: RawVariation N
  uint64_t now_ns;              // the latest time that any thread has reached, from the run's start
  uint64_t uncounted_readings;  // of the clock, by threads outside the counted regions

  // For the schedule, and written by the thread that has the turn.
  uint64_t schedule;                      // the offset of its table, or 0
  uint64_t has_stragglers;                // the first process has ended, and others have not come to rest
  uint64_t work, longest_chain;           // in instructions
  uint64_t inherited[RAW_MAX_INHERITED];  // the inodes of the pipes and sockets that the run was started with
} RawSteady;
