// Lets threads drain their own records for --data without the engine lock. Such a *reader* changes nothing that is
// shared and never waits. Whoever changes the objects or the shapes, or drains another thread, first stops all readers.
// They stay stopped until one of them has taken the lock, so a run of changes pays for that once.
#pragma once

#include <stdbool.h>

// One for each thread.
typedef struct {
  bool is_reading;
} DrainFlag;

// Safe in a callout. False if readers are stopped.
bool readers_enter(DrainFlag *flag);
void readers_leave(DrainFlag *flag);

// These need the engine lock.

void readers_add(DrainFlag *flag);
void readers_remove(const DrainFlag *flag);
void readers_stop(void);
void readers_allow(void);
// In a child of fork, where other threads never leave.
void readers_forget(void);
