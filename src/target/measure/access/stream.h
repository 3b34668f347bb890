// One thread's buffer of records, and the order in which the buffers of all threads are drained.
// Without plug-ins, a thread mostly drains its own buffer with no lock: see readers.h.
//
// Thread.access_cursor is just past the records that are complete. Only its own thread moves it, but any that holds the
// engine lock may drain up to it. A thread drains before each atomic instruction and system call, so what it did before
// it released a lock comes before what the next owner does. Before memory is freed, all threads are drained.
#pragma once

#include "engine/callout.h"
#include "measure/access/guards.h"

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
// These also post the counts of --data.
void stream_drain(Thread *thread);
void stream_drain_all(void);
// Moves the cursor of the running thread by so many records.
void stream_correct(Thread *thread, int records);
// For the clusters that the running thread appended last, or that the group's guard counted in their stead: their
// accesses from this instruction on were not made. `group` may be 0.
void stream_take_back(Thread *thread, size_t records, Guard group, TargetAddress instruction);
// Brings Stream.paths up to date. Needs the engine lock.
void stream_follow_tree(Stream *stream);
