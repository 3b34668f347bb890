// The raw file as `record` sees it: creating one, and the note in it that lets another census finish the run.
//
// The note is the first extent, which the engine never uses. `record` holds a lock on the file for as long as it lives.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "launch/rank.h"
#include "raw/format.h"

// Lists end in NULL.
typedef struct {
  char *const *command;
  char *const *options;     // those that decide what is measured, as typed
  char *const *debug_dirs;  // absolute
  const char *output;       // absolute
} RunRequest;

typedef struct {
  uint64_t pid;         // of the first process; 0 until it has started
  uint64_t start_time;  // tells it from a later process with the same pid
  uint64_t wall_time_ns;
  uint32_t has_ended;
  int32_t wait_status;
  Rank rank;
} RunState;

typedef struct {
  char *path;
  int descriptor;
  int id_claim;        // from id_block_claim, or -1
  RawHeader *header;   // mapped by run_file_create only
  RunRequest request;  // `command` and `output` are NULL in a raw file that has no note of this user's
  RunState state;
  char *strings;  // what an opened file's request points into
  char **lists;
} RunFile;

// Creates and locks a raw file in TMPDIR, borrowing the request. The caller fills in the header's options.
RunFile *run_file_create(const RunRequest *request, Error *err);
// Opens an existing one without changing it.
RunFile *run_file_open(const char *path, Error *err);
void run_file_close(RunFile *file);

// Takes the lock. False while the census that records or recovers the run is alive.
bool run_file_claim(RunFile *file);
void run_file_save_state(const RunFile *file);
bool run_file_program_is_running(const RunFile *file);
// Removes the file, unless it is a copy under a name that census would not give it.
void run_file_remove(const RunFile *file);

// TMPDIR, or /tmp.
const char *run_file_folder(void);
// Whether the last part of the path is a name that run_file_create gives.
bool run_file_has_our_name(const char *path);
