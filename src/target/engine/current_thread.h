// Finds the calling thread, by GS. It stands apart from thread.h for the sake of code that threads are built on.
#pragma once

typedef struct Thread Thread;

static inline Thread *thread_current(void) {
  Thread *thread;
  __asm__ volatile("rdgsbase %0" : "=r"(thread));
  return thread;
}
