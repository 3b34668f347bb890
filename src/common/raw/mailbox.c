// The asking side of the mailbox. launch/mailbox.c answers.
#include "raw/mailbox.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <time.h>

#include "base/kernel.h"
#include "base/memory.h"

enum { FIRST_ROOM_BYTES = 2048, NS_PER_MS = 1000000 };

static void post(RawMailbox *mailbox, RawQuestion *question) {
  question->previous = __atomic_load_n(&mailbox->last_question, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(&mailbox->last_question, &question->previous, question->offset, false,
                                      __ATOMIC_RELEASE, __ATOMIC_RELAXED))
    continue;
  KERNEL(SYS_futex, &mailbox->last_question, FUTEX_WAKE, 1);
}

static uint32_t load(const uint32_t *word) { return __atomic_load_n(word, __ATOMIC_ACQUIRE); }

static bool is_attended(const RawMailbox *mailbox) {
  return !load(&mailbox->closed) && load(&mailbox->last_silence) != load(&mailbox->heartbeat) + 1;
}

// Time is counted in waits that ran out, so that a job that is stopped and continued loses none.
static bool await(RawMailbox *mailbox, const RawQuestion *question) {
  uint32_t heartbeat = load(&mailbox->heartbeat);
  for (unsigned beats = 0, silent = 0;;) {
    uint32_t answers = load(&mailbox->answers);
    if (__atomic_load_n(&question->answered, __ATOMIC_ACQUIRE)) return true;
    if (!is_attended(mailbox) || beats == RAW_PATIENT_BEATS) return false;
    struct timespec beat = {.tv_nsec = (long)RAW_HEARTBEAT_MS * NS_PER_MS};
    long result = KERNEL(SYS_futex, &mailbox->answers, FUTEX_WAIT, answers, &beat);
    if (result == 0 || result == -EAGAIN || result == -EINTR) continue;
    beats++;
    uint32_t latest = load(&mailbox->heartbeat);
    silent = latest == heartbeat ? silent + 1 : 0;
    heartbeat = latest;
    if (silent == RAW_SILENT_BEATS) __atomic_store_n(&mailbox->last_silence, heartbeat + 1, __ATOMIC_RELEASE);
  }
}

const void *raw_mailbox_ask(RawWriter *writer, RawTopic topic, const char *path, const FileIdentity *file,
                            bool is_program, size_t *plan_bytes) {
  RawMailbox *mailbox = &writer->header->mailbox;
  size_t path_bytes = ALIGN_UP(strlen(path) + 1, 8);
  for (size_t room = FIRST_ROOM_BYTES; room <= RAW_MAX_PLAN_BYTES && is_attended(mailbox); room = *plan_bytes) {
    size_t size = sizeof(RawQuestion) + path_bytes + room;
    RawQuestion *question = raw_writer_reserve(writer, RAW_QUESTION, size);
    question->offset = raw_writer_offset_of(writer, &question->record);
    question->file = *file;
    question->topic = topic;
    question->is_program = is_program;
    question->path_bytes = (uint32_t)path_bytes;
    question->room = (uint32_t)room;
    memcpy(question->path, path, strlen(path) + 1);
    raw_writer_publish(writer, &question->record, size);
    if (!question->offset) break;
    post(mailbox, question);
    if (!await(mailbox, question)) break;
    *plan_bytes = question->plan_bytes;
    if (*plan_bytes <= room) return question->path + path_bytes;
  }
  return NULL;
}
