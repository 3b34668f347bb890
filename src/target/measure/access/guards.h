// For --data alone: most loops keep to the same objects on the same node, and then need no records. A *guard* stands
// before the code that writes a group's records. While it is armed, it checks the node and each address, and only
// counts. Each group has GUARD_WAYS of them, for different nodes. All of this needs the engine lock.
#pragma once

#include "measure/access/stream_state.h"

enum { GUARD_WAYS = 3, MAX_GUARDED_RECORDS = 32 };

// The index of its first cell in Stream.guards, and never 0. A group goes by its first guard, and the others follow.
typedef uint32_t Guard;

// One record of a group.
typedef struct {
  uint32_t shape;
  bool is_fixed;
  TargetAddress address;  // if that is fixed
} GuardedRecord;

// Whether there is room for any group.
bool guards_remain(void);
Guard guards_new(const GuardedRecord *records, size_t count);

// Safe in a callout, with no lock. Returns the guard that should be armed, now that the group has filled the running
// thread's buffer; or 0.
Guard guards_choose(Stream *stream, Guard group, NodeOffset node);
void guards_arm(Stream *stream, Guard guard, NodeOffset node);

// Hands their counts to --data.
void guards_collect(Stream *stream);

// Whether a guard counted the group's last run, which else wrote records.
bool guards_counted(const Stream *stream, Guard group);
// Takes back the accesses of that run from this instruction on. The counts must have been posted.
void guards_take_back(Stream *stream, Guard group, NodeOffset node, TargetAddress instruction);
