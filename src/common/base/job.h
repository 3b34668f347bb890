// Work that runs on a thread of its own while its starter does something else.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
  void (*work)(void *argument);
  void *argument;
  pthread_t thread;
  bool has_thread;
} Job;

// The job must stay where it is until it is finished. Without `is_large`, or if no thread can be started, job_finish
// does the work.
void job_start(Job *job, void (*work)(void *argument), void *argument, bool is_large);
// Returns once the work is done.
void job_finish(Job *job);

// Runs the same work on up to `most` threads, one of them the caller's, and at most one to a processor.
void job_share(void (*work)(void *argument), void *argument, size_t most);
