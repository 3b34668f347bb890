// Translates the target's code. All of this needs the engine lock, and room in the cache.
//
// Code first runs as a trace, which follows the fall-through of branches and calls, and counts every block. When a
// trace's head has run often enough, the counts at hand guide a second translation of the code around it: a hot unit.
#pragma once

#include "engine/cache/entry.h"

// Why an address has no translation.
typedef struct {
  int signal;
  TargetAddress address;
} FetchFault;

// Gives the entry a unit and the port, if it lacks them. Returns false, with the fault, if nothing there can run.
bool translate(Entry *entry, Port port, FetchFault *fault);

// Replaces the entry's trace by a hot unit, laid out by the thread's counts.
void translate_hot(Thread *thread, Entry *entry);
