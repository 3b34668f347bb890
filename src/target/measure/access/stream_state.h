// One thread's buffer of records, and what is remembered between its deliveries.
#pragma once

#include "base/object_map.h"
#include "measure/access/contexts.h"
#include "measure/access/pending.h"
#include "measure/access/readers.h"
#include "measure/heap/observer.h"
#include "raw/tools.h"

enum {
  STREAM_FULL_BYTE = 2,           // of the cursor: it is 0 once the buffer should be drained
  STREAM_SLACK_BYTES = 20 << 10,  // that can still be appended after a test of that
  MAX_QUEUED_BLOCKS = 512,
  KNOWN_SHAPES = 256,
  MAX_WAITING = 128,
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

// Where a shape on a node was last charged.
typedef struct {
  uint64_t key;
  uint64_t *amount;
  TargetAddress start;  // with `places`: where an access may begin and still be in the object
  uint64_t places;
  uint32_t range, version;  // its distance in bytes among the ranges; for as long as that holds
  CensusObject object;
  uint16_t size, span;
} Tally;

// Items of the raw file that no other room shares a cache line with. A zeroed one is empty.
typedef struct {
  RawCharge *next, *end;
  size_t taken;
} ChargeRoom;

// The charges of one tree. A zeroed one is empty.
typedef struct {
  VECTOR(struct NodeTraffic *) of_nodes;
  ChargeRoom room;
  size_t waiting_count;
  Record waiting[MAX_WAITING];  // to be charged the slow way
  Tally tallies[MEMO_ENTRIES];
} Traffic;

typedef struct Stream {
  Thread *thread;
  Record *start, *unread;
  // Records that another thread drained before a signal undid them. As many equal ones are passed over later.
  VECTOR(Record) undone;
  unsigned patience;  // how many more deliveries to wait for those
  bool is_counted;
  DrainFlag flag;
  CensusThread views[RAW_MAX_TOOLS];
  CensusBounds stack;
  TreePaths paths;
  PendingAccess pending;
  size_t event_count;
  BlockEvent events[MAX_QUEUED_BLOCKS];  // while the process has one thread
  Memo known_shapes[KNOWN_SHAPES];
  Memo contexts[MEMO_ENTRIES];
  Traffic traffic;
  ObjectMap objects;  // a view, for --data
} Stream;
