// The answering side of the mailbox. Only system calls touch the raw file, which the program may have cut short.
#include "launch/mailbox.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/map.h"
#include "binary/held_files.h"
#include "raw/times.h"

enum { NS_PER_SECOND = 1000000000, HEARTBEAT_NS = RAW_HEARTBEAT_MS * 1000000, CLOCK_TRIES = 8 };

#define PUBLISH(mailbox, field, value) put(mailbox, offsetof(RawHeader, field), &(value), sizeof(value))

static bool get(const Mailbox *mailbox, uint64_t offset, void *bytes, size_t size) {
  return pread(mailbox->file->descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool put(const Mailbox *mailbox, uint64_t offset, const void *bytes, size_t size) {
  return pwrite(mailbox->file->descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

// Reads both clocks at one moment: the try that took the least time was not interrupted.
static uint64_t read_clocks(uint64_t *ns) {
  uint64_t reading = 0, shortest = UINT64_MAX;
  for (int i = 0; i < CLOCK_TRIES; i++) {
    struct timespec now;
    uint64_t before = raw_read_ticks();
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t taken = raw_read_ticks() - before;
    if (i && taken >= shortest) continue;
    shortest = taken;
    reading = before + taken / 2;
    *ns = (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
  }
  return reading;
}

static void calibrate(Mailbox *mailbox) {
  uint64_t ns;
  unsigned __int128 ticks = read_clocks(&ns) - mailbox->clock.start_reading;
  mailbox->clock.ticks_per_second = (uint64_t)(ticks * NS_PER_SECOND / MAX(ns - mailbox->start_ns, 1));
  PUBLISH(mailbox, clock, mailbox->clock);
}

static void *beat(void *argument) {
  Mailbox *mailbox = argument;
  struct timespec deadline;
  do {
    calibrate(mailbox);
    mailbox->state.heartbeat++;
    PUBLISH(mailbox, mailbox.heartbeat, mailbox->state.heartbeat);
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + HEARTBEAT_NS) / NS_PER_SECOND;
    deadline.tv_nsec = (deadline.tv_nsec + HEARTBEAT_NS) % NS_PER_SECOND;
  } while (sem_clockwait(&mailbox->ended, CLOCK_MONOTONIC, &deadline) != 0);
  return NULL;
}

static void wake_askers(Mailbox *mailbox) {
  mailbox->state.answers++;
  PUBLISH(mailbox, mailbox.answers, mailbox->state.answers);
  KERNEL(SYS_futex, &mailbox->file->header->mailbox.answers, FUTEX_WAKE, INT_MAX);
}

static bool read_question(const Mailbox *mailbox, uint64_t offset, RawQuestion *question) {
  return get(mailbox, offset, question, sizeof *question) && question->record.type == RAW_QUESTION &&
         question->offset == offset && question->path_bytes <= RAW_PATH_MAX &&
         sizeof *question + question->path_bytes + question->room <= question->record.size;
}

static void answer(Mailbox *mailbox, const RawQuestion *question) {
  char path[RAW_PATH_MAX + 1] = "";
  uint64_t path_offset = question->offset + offsetof(RawQuestion, path), answered = 1;
  get(mailbox, path_offset, path, question->path_bytes);
  if (question->topic == RAW_TOPIC_HOLD) held_files_add(path);
  const MailboxTopic *topic = &mailbox->topics[question->topic % RAW_TOPIC_COUNT];
  PlanBytes plan =
      topic->answer ? topic->answer(topic->context, path, &question->file, question->is_program) : (PlanBytes){"", 0};
  uint32_t size = (uint32_t)plan.size;
  if (size <= question->room && !put(mailbox, path_offset + question->path_bytes, plan.bytes, size)) size = UINT32_MAX;
  put(mailbox, question->offset + offsetof(RawQuestion, plan_bytes), &size, sizeof size);
  put(mailbox, question->offset + offsetof(RawQuestion, answered), &answered, sizeof answered);
  wake_askers(mailbox);
}

static void *serve(void *argument) {
  Mailbox *mailbox = argument;
  Map seen = {0};
  while (!__atomic_load_n(&mailbox->is_ending, __ATOMIC_ACQUIRE)) {
    uint64_t last = 0;
    get(mailbox, offsetof(RawHeader, mailbox.last_question), &last, sizeof last);
    RawQuestion question;
    for (uint64_t offset = last; offset && !map_get(&seen, offset) && read_question(mailbox, offset, &question);
         offset = question.previous) {
      map_put(&seen, offset, 1);
      answer(mailbox, &question);
    }
    struct timespec patience = {.tv_nsec = HEARTBEAT_NS};
    if (KERNEL(SYS_futex, &mailbox->file->header->mailbox.last_question, FUTEX_WAIT, (uint32_t)last, &patience) ==
        -EFAULT)
      break;
  }
  map_free(&seen);
  return NULL;
}

static void refuse_questions(Mailbox *mailbox) {
  mailbox->state.closed = 1;
  PUBLISH(mailbox, mailbox.closed, mailbox->state.closed);
}

static bool is_used(const Mailbox *mailbox) {
  for (RawTopic topic = 0; topic < RAW_TOPIC_COUNT; topic++)
    if (mailbox->topics[topic].answer) return true;
  return false;
}

void mailbox_prepare(Mailbox *mailbox) {
  if (is_used(mailbox)) mailbox->clock.start_reading = read_clocks(&mailbox->start_ns);
}

void mailbox_start(Mailbox *mailbox, const RunFile *file) {
  mailbox->file = file;
  sem_init(&mailbox->ended, 0, 0);
  void *(*const jobs[])(void *) = {serve, beat};
  size_t wanted = is_used(mailbox) ? 2 : 1;
  while (mailbox->thread_count < wanted &&
         pthread_create(&mailbox->threads[mailbox->thread_count], NULL, jobs[mailbox->thread_count], mailbox) == 0)
    mailbox->thread_count++;
  if (mailbox->thread_count < wanted) refuse_questions(mailbox);
}

void mailbox_end(Mailbox *mailbox) {
  uint64_t end_reading = raw_read_ticks(), no_question = 1;
  refuse_questions(mailbox);
  __atomic_store_n(&mailbox->is_ending, true, __ATOMIC_RELEASE);
  PUBLISH(mailbox, mailbox.last_question, no_question);  // so that a wait that is about to start does not
  KERNEL(SYS_futex, &mailbox->file->header->mailbox.last_question, FUTEX_WAKE, 1);
  sem_post(&mailbox->ended);
  for (size_t i = 0; i < mailbox->thread_count; i++) pthread_join(mailbox->threads[i], NULL);
  sem_destroy(&mailbox->ended);
  wake_askers(mailbox);
  if (!is_used(mailbox)) return;
  mailbox->clock.end_reading = end_reading;
  calibrate(mailbox);
}
