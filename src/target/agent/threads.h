// What the agent keeps for each thread. It has no thread-local storage, so it goes by the FS base.
//
// A hook that finds its Thread in use, as in a signal handler, or that of another tid, takes a deeper one. So no call
// goes uncounted.
#pragma once

#include "agent/modules.h"
#include "agent/paths.h"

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

void threads_start(void);
// Ends the calls of the threads that are gone; or with `all`, of every thread.
void threads_end(bool all);
void threads_free(void);
// Both need the lock.
void threads_forked(void);
// The calling thread's id in the raw file.
uint32_t threads_current_id(void);

// Release the result by clearing its `registers`. NULL if the agent has stopped.
Thread *thread_claim_slowly(Thread *known, TargetAddress fs, uint64_t *registers);

static inline TargetAddress thread_read_fs(void) {
  TargetAddress fs;
  __asm__ volatile("rdfsbase %0" : "=r"(fs));
  return fs;
}

static inline Thread **thread_slot(TargetAddress fs) {
  return &agent.unforked->slots[fs * 0x9e3779b97f4a7c15u >> (64 - THREAD_SLOT_BITS)];
}

// A signal between the caller's test and this finds the Thread free, and leaves it so.
static inline Thread *thread_take(Thread *thread, uint64_t *registers) {
  __atomic_store_n(&thread->registers, registers, __ATOMIC_RELAXED);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  return thread;
}

// Threads that a program makes with clone may share an FS base, but not a stack.
static inline Thread *thread_claim(uint64_t *registers) {
  TargetAddress fs = thread_read_fs();
  Thread *thread = *thread_slot(fs);
  while (thread && thread->fs != fs) thread = thread->next;
  if (thread && *thread->tid_word == thread->tid && (uintptr_t)registers - thread->stack < thread->stack_size &&
      !thread->registers)
    return thread_take(thread, registers);
  return thread_claim_slowly(thread, fs, registers);
}

// These are for a thread that is claimed. They do not fail: the agent stops, and the hook goes back to the program.

// Zeroed; it lasts as long as the thread.
void *thread_allocate(Thread *thread, size_t size);
// A zeroed record. The lock is held until thread_publish.
void *thread_reserve(Thread *thread, RawType type, size_t size);
void thread_publish(RawRecord *record, size_t size);
void thread_grow_frames(Thread *thread);
void thread_read_name(Thread *thread);
bool thread_is_on_signal_stack(TargetAddress other_address);
