// Lets threads drain their own records for --data without the engine lock. Such a *reader* changes nothing that is
// shared and never waits. Whoever changes the objects or the shapes, or drains another thread, first stops all readers.
// They stay stopped until one of them has taken the lock, so a run of changes pays for that once.
#pragma once

#include "measure/access/stream_state.h"

// Safe in a callout. False if readers are stopped.
bool readers_enter(Stream *stream);
void readers_leave(Stream *stream);

// These need the engine lock.

void readers_stop(void);
void readers_allow(void);
// In a child of fork, where other threads never leave.
void readers_forget(void);
