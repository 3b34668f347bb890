// What the agent keeps for one thread.
#pragma once

#include "agent/module.h"
#include "agent/tree.h"

// A probed call that is running.
typedef struct {
  TargetAddress stack;  // of its return address
  const Site *entry;
  const Site *jump;  // by which it made a tail call, or NULL
  Path *path;
} Frame;

struct Thread {
  Timers timers;  // first
  TargetAddress fs;
  Thread *next;  // in its slot
  // The C library's copy of the tid. It changes when a new thread gets the FS base of one that has ended.
  const volatile uint32_t *tid_word;
  uint32_t tid;
  TargetAddress stack;  // a range in which the kernel has confirmed the tid
  uint64_t stack_size;
  uint64_t *registers;               // of the hook that uses it, or NULL
  bool was_slow;                     // that hook has done more than the usual
  Frame *top, *frames, *frames_end;  // the first stands for no call
  Tree tree;

  uint32_t id, series;
  RawThread *record;
  uint32_t names_read;
  bool is_deeper;
  Thread *deeper;
  Thread *older;  // of all
  struct Block *blocks;
  uint8_t *free, *free_end;
};

enum { FIRST_BLOCK_BYTES = 32 << 10 };

// A piece of the memory that thread_allocate hands out.
typedef struct Block {
  struct Block *previous;
  size_t size;
} Block;

// These are for a thread that is claimed. They do not fail: the agent stops, and the hook goes back to the program.

// Zeroed; it lasts as long as the thread.
void *thread_allocate(Thread *thread, size_t size);
// A zeroed record. The lock is held until thread_publish.
void *thread_reserve(Thread *thread, RawType type, size_t size);
void thread_publish(RawRecord *record, size_t size);
