// --data: charges each access to its object, and to the call path that made it.
#pragma once

#include <sys/param.h>

#include "engine/process.h"
#include "measure/access/stream_state.h"

static inline bool data_is_on(void) { return run.plan.data; }

// What waits to be posted is lost if the program is killed, so it is kept to a small share of the thread's records.
static inline size_t data_most_unposted(const Stream *stream) {
  enum { SHARE = 64, LEAST = 1 << 12, MOST = 1 << 20 };
  return MIN(MAX(stream->traffic.posted / SHARE, LEAST), MOST);
}

// Counts records, and returns the first that it did not. Without the engine lock the thread must be a reader, and stops
// once many additions wait for new accounts. With it, all are counted.
const Record *data_take(Stream *stream, const Record *record, const Record *end, bool has_lock);

// The rest needs the engine lock.

void data_start(void);
// Where the last record with this key was, if that is known and still holds.
bool data_recall(const Stream *stream, const Record *record, Whereabouts *whereabouts);
// Counts so many records with this key.
void data_add(Stream *stream, const Record *record, CensusObject object, uint64_t count);
// Puts all that has been counted into the raw file.
void data_post(Stream *stream);
// Takes back the accesses of a posted cluster from this instruction on. Without an object, it goes by the address.
void data_take_back(Stream *stream, const Record *record, const CensusObject *object, TargetAddress instruction);
// Forgets the accounts. The tallies stay good, but must have been posted.
void data_free(Traffic *traffic);
