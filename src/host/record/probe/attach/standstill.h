// A process with every thread stopped, and the places at which they will go on.
#pragma once

#include "base/vector.h"
#include "probe/attach/injection.h"

typedef struct {
  pid_t tid;
  TargetAddress slot;  // in a signal frame, or 0 for the thread's own rip
  TargetAddress rip;
} ResumePoint;

// A zeroed one holds nothing.
typedef struct {
  VECTOR(pid_t) threads;
  VECTOR(ResumePoint) places;
} Standstill;

// The caller must have no child. End the standstill either way.
bool standstill_begin(Standstill *standstill, pid_t pid, Error *err);
void standstill_end(Standstill *standstill);

// Both keep the order of the places. The second changes the threads, so none may be borrowed.
void standstill_list_places(const Standstill *standstill, RawRequest *request);
void standstill_move_places(Standstill *standstill, const RawRequest *request);
