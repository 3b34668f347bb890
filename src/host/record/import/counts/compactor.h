// Keeps the raw file of a long run small: it replaces the units and banks of finished processes by digests.
#pragma once

#include "import/counts/digests.h"
#include "import/tasks.h"
#include "raw/eraser.h"

typedef struct {
  VECTOR(RawRange) records, extents;  // those that a digest makes needless
  uint64_t bytes;                     // of both
  VECTOR(uint32_t) processes;         // ids of those that use it
  uint32_t heirs;                     // logs that inherit its counters, and are not finished
  bool is_finished;
} LogUse;

// Start with a zeroed one, and set the first four.
typedef struct {
  const char *path;  // of the raw file; NULL to do nothing
  const Tasks *tasks;
  const Spaces *spaces;
  Ledger *ledger;

  VECTOR(LogUse) logs;
  VECTOR(uint32_t) open_logs, finished_logs;      // by age, and in any order
  VECTOR(uint32_t) open_scopes, finished_scopes;  // indexes in the ledger
  size_t scopes_seen;
  uint64_t finished_bytes;
  Map clones, starts;  // by process: calls that start a thread or a child, and those seen to have started
  DigestProgress progress;
  RawEraser eraser;
} Compactor;

// Takes every record, after the rest of the importer has.
void compactor_note(Compactor *compactor, uint32_t log, uint64_t offset, const RawRecord *record);
// Call it when every tenancy of every final process is folded.
void compactor_run(Compactor *compactor);
void compactor_free(Compactor *compactor);
