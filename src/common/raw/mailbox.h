// How a process asks `record` what to do to a binary, and the plan that it gets.
//
// The process appends a RawQuestion to its own log, pushes it on the header's RawMailbox, and waits. `record` writes
// the answer into the question. Neither side holds a lock, so either may be killed at any moment.
#pragma once

#include "base/file_identity.h"
#include "raw/writer.h"

enum {
  RAW_HEARTBEAT_MS = 100,
  RAW_SILENT_BEATS = 30,     // after this many are missed, `record` is taken for dead
  RAW_PATIENT_BEATS = 3000,  // the longest wait for one that lives
  RAW_MAX_PLAN_BYTES = 48 << 20,
};

// What a question asks for: a RawPlan, the functions of regions.h, the allocators of heap.h, or a table of tools.h.
typedef enum {
  RAW_TOPIC_TIMES,
  RAW_TOPIC_TRIGGERS,
  RAW_TOPIC_ALLOCATORS,
  RAW_TOPIC_VARIABLES,
  RAW_TOPIC_LINES,
  RAW_TOPIC_EXEC,  // see probes.h
  RAW_TOPIC_HOLD,  // keep this file open, for it may vanish; the answer is empty
  RAW_TOPIC_COUNT
} RawTopic;

typedef struct {
  RawRecord record;
  uint64_t offset;    // of this record, in the raw file
  uint64_t previous;  // the offset of the question before it, or 0
  FileIdentity file;
  uint16_t topic;       // RawTopic
  uint16_t is_program;  // the file is the process's main executable
  uint32_t path_bytes;  // with the NUL and the padding, a multiple of 8
  uint32_t room;        // for the plan, which follows the path
  uint32_t plan_bytes;  // written by `record`. If this is more than `room`, ask again.
  uint64_t answered;    // the same, last
  char path[];
} RawQuestion;

// No bytes at all stand for an empty plan. Otherwise the timeables, marks and arguments follow, in that order.
typedef struct {
  uint32_t function_count;  // the first timeables; by offset
  uint32_t timeable_count;
  uint32_t mark_count;  // by offset
  uint32_t argument_count;
} RawPlan;

// Something to time. Offsets are in the binary's file.
typedef struct {
  uint64_t offset;
  uint32_t timed;   // RawTimed
  uint32_t parent;  // of a loop or block: an earlier timeable, the function or loop that holds it
  uint32_t first_argument, argument_count;
} RawTimeable;

// On reaching this instruction, a call is in that block or loop; or, if the timeable is its function, in none.
typedef struct {
  uint64_t offset;
  uint64_t timeable;
} RawMark;

// Timeables and marks both begin with their offset.
static inline int raw_compare_offsets(const void *left_item, const void *right_item) {
  uint64_t left = *(const uint64_t *)left_item, right = *(const uint64_t *)right_item;
  return (left > right) - (left < right);
}

typedef enum { RAW_PLACE_UNKNOWN, RAW_PLACE_REGISTER, RAW_PLACE_XMM, RAW_PLACE_STACK, RAW_PLACE_CONSTANT } RawPlace;

// Where a value is on entry, as in binary/dwarf/signature.h.
typedef struct {
  uint64_t at;
  uint8_t place;  // RawPlace
  uint8_t size;
  uint8_t is_string;
} RawArgument;

// Returns the plan, which stays mapped but which the program could overwrite; or NULL if no answer came.
const void *raw_mailbox_ask(RawWriter *writer, RawTopic topic, const char *path, const FileIdentity *file,
                            bool is_program, size_t *plan_bytes);
