// Finds the calling thread's Thread. The agent has no thread-local storage, so it goes by the FS base.
//
// A hook that finds its Thread in use, as in a signal handler, or that of another tid, takes a deeper one. So no call
// goes uncounted.
#pragma once

#include "agent/paths.h"
#include "agent/thread.h"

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

// These are for a thread that is claimed, and do not fail.
void thread_grow_frames(Thread *thread);
void thread_read_name(Thread *thread);
bool thread_is_on_signal_stack(TargetAddress other_address);
