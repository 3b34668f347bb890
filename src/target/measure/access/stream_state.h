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
  ENOUGH_ADDITIONS = 256,
  MAX_GUARD_CELLS = 12 << 10,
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

// The records with one key that have fallen in one object, and are not yet in the raw file.
typedef struct __attribute__((aligned(32))) {
  uint64_t key;         // or 0
  TargetAddress start;  // with `places`: where a record may begin and still be in the object
  uint32_t places, count;
  uint32_t range, version;  // its distance in bytes among the ranges; for as long as that holds
} Tally;

// What each of them stands for. It is kept apart, since most records do not need it.
typedef struct {
  CensusObject object;
  uint16_t read, written;
} TallyWorth;

// Bytes on their way to an account.
typedef struct {
  NodeOffset node;
  uint32_t subject;  // an object and a kind of access
  uint64_t bytes;
} Addition;

// Items of the raw file that no other room shares a cache line with. A zeroed one is empty.
typedef struct {
  RawCharge *next, *end;
  size_t taken;
} ChargeRoom;

// The charges of one tree. A zeroed one is empty.
typedef struct {
  VECTOR(struct NodeTraffic *) of_nodes;
  ChargeRoom room;
  size_t addition_count, used_count;
  size_t unposted;  // how many records have been taken since all were in the raw file
  size_t posted;    // and how many before
  Addition additions[ENOUGH_ADDITIONS + MAX_ACCESS_BYTES];
  uint16_t used[MEMO_ENTRIES];  // the slots whose tallies have a key
  TallyWorth worths[MEMO_ENTRIES];
  Tally tallies[MEMO_ENTRIES];
} Traffic;

// Where a record may begin and still be in an object.
typedef struct {
  TargetAddress start;
  uint64_t places;
  CensusObject object;
} Whereabouts;

// For one record of a guard: see guards.h. Only the guard's first has more than the whereabouts.
typedef struct __attribute__((aligned(64))) {
  Whereabouts whereabouts;
  int64_t left;                   // runs that may pass
  NodeOffset node, counted_node;  // that may pass; the same when it was last armed
  uint32_t collected;             // what was left when its count was last handed on
  uint32_t patience;              // how many more times it may be found idle; 0 unless it is listed
  // In a group's first guard.
  int64_t left_at_miss;  // of all its guards together, when it last wrote records
  uint32_t misfits;      // how often it has filled the buffer with no guard to spare
} GuardCell;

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
  size_t calm;        // how often the buffer has filled since the thread last allocated or freed
  bool has_armed_guards;
  VECTOR(uint32_t) listed_guards;  // those that may have counted
  GuardCell *guards;               // at THREAD_ACCESS_MEMORY; mapped unless there are plug-ins
} Stream;
