// The memory of a thread's call tree: cells in the raw file, and private tables of children. Both are reached through
// GS. All of this needs the engine lock.
#pragma once

#include "base/vector.h"
#include "engine/thread.h"
#include "raw/paths.h"

// It stays with the thread's area, for the next generation or the next thread.
typedef struct TreeRoom {
  VECTOR(uint64_t) extents;  // their offsets in the raw file, or 0
  size_t extents_used;       // by this generation
  uint32_t first_cells, mapped_cells, given_cells;
  uint32_t forks;  // those of the address space, when it was made
  Growing tables;
} TreeRoom;

static inline RawCell *room_cells(Thread *thread) { return (RawCell *)((uint8_t *)thread + THREAD_TREE); }

// Starts a generation with only its root.
void room_open(Thread *thread, RawGeneration generation);
// Raises given_cells. False at the limit.
bool room_extend(Thread *thread, RawGeneration generation);

typedef enum {
  ROOM_RENEWED,   // the thread goes on
  ROOM_LEFT,      // it has ended
  ROOM_INHERITED  // in a child of fork, where the cells are still the parent's
} RoomEnding;

// Hands the generation over to the importer.
void room_close(Thread *thread, RawGeneration generation, RoomEnding ending);
