// One thread's buffer of records, and the order in which the buffers of all threads are drained.
//
// Thread.access_cursor is just past the records that are complete. Only its own thread moves it, but any that holds the
// engine lock may drain up to it. A thread drains before each atomic instruction and system call, so what it did before
// it released a lock comes before what the next owner does. Before memory is freed, all threads are drained.
#pragma once

#include "measure/access/contexts.h"
#include "measure/access/data.h"
#include "measure/access/reach.h"
#include "measure/heap/heap.h"

enum {
  STREAM_FULL_BYTE = 2,           // of the cursor: it is 0 once the buffer should be drained
  STREAM_SLACK_BYTES = 20 << 10,  // that can still be appended after a test of that
  MAX_QUEUED_BLOCKS = 512,
  KNOWN_SHAPES = 256,
};

// An allocation or a release, between two records.
typedef struct {
  const Record *before;
  HeapBlock block;
  bool is_freed;
} BlockEvent;

// A hash table in which a new key displaces the old one. It is emptied when its thread's tree is replaced.
typedef struct {
  uint64_t key, value;
} Memo;

typedef struct Stream {
  Thread *thread;
  Record *start, *unread;
  // Records that another thread drained before a signal undid them. As many equal ones are passed over later.
  VECTOR(Record) undone;
  unsigned patience;  // how many more deliveries to wait for those
  bool is_counted;
  CensusThread views[RAW_MAX_TOOLS];
  CensusBounds stack;
  TreePaths paths;
  PendingAccess pending;
  size_t event_count;
  BlockEvent events[MAX_QUEUED_BLOCKS];  // while the process has one thread
  Memo known_shapes[KNOWN_SHAPES];
  Memo contexts[MEMO_ENTRIES];
  Traffic traffic;
} Stream;

// How many threads share the address space, or are about to.
extern size_t stream_sharers;

// These are safe in a callout.

// Callouts: for a full buffer, and before an atomic instruction.
Callout stream_make_room, stream_publish;
// Returns the record, with room for its values. It counts once it is committed.
Record *stream_begin_record(Thread *thread, Shape shape, TargetAddress address);
void stream_commit(Thread *thread, Record *record, Shape shape);
extern const HeapObserver STREAM_HEAP_OBSERVER;

// The rest needs the engine lock.

void stream_open(Thread *thread);
void stream_close(Thread *thread);
void stream_drain(Thread *thread);
void stream_drain_all(void);
// Moves the cursor of the running thread by so many records.
void stream_correct(Thread *thread, int records);
