// Threads that answer the run's questions (see raw/mailbox.h), show that `record` is alive, and calibrate the clock.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "launch/run_file.h"
#include "raw/mailbox.h"

typedef struct {
  const void *bytes;
  size_t size;
} PlanBytes;

// The result is borrowed until the next call.
typedef PlanBytes MailboxAnswerer(void *context, const char *path, const FileIdentity *file, bool is_program);

typedef struct {
  MailboxAnswerer *answer;  // NULL if the topic is not in use
  void *context;
} MailboxTopic;

typedef struct {
  const RunFile *file;
  MailboxTopic topics[RAW_TOPIC_COUNT];
  RawMailbox state;  // what was last read or written
  RawClock clock;
  uint64_t start_ns;
  bool is_ending;
  sem_t ended;
  pthread_t threads[2];
  size_t thread_count;
} Mailbox;

// Start with a zeroed Mailbox, and set its topics. With none, only RAW_TOPIC_HOLD is answered, and there is no clock.

// Starts the clock. Call it just before the program starts.
void mailbox_prepare(Mailbox *mailbox);
// The contexts are another thread's until mailbox_end. If no thread can be started, questions are refused.
void mailbox_start(Mailbox *mailbox, const RunFile *file);
// Call it as soon as the first process has ended.
void mailbox_end(Mailbox *mailbox);
