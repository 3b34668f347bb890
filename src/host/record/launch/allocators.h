// Finds the allocators in each binary that the run asks about: the usual ones, and those that --allocator names.
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "binary/binary.h"
#include "launch/answers.h"
#include "raw/heap.h"

typedef struct {
  const char *name;
  RawAllocator allocator;
  bool has_matched;
} NamedAllocator;

// Start with a zeroed one, and set `where` and `keeps_calls`.
typedef struct {
  BinaryOptions where;
  bool keeps_calls;
  VECTOR(NamedAllocator) named;
  Answers answers;
  Arena arena;
} Allocators;

// Takes the value of an --allocator.
bool allocators_add(Allocators *allocators, const char *specification, Error *err);
// A MailboxAnswerer for RAW_TOPIC_ALLOCATORS, whose context is the Allocators.
PlanBytes allocators_answer(void *context, const char *path, const FileIdentity *file, bool is_program);
void allocators_free(Allocators *allocators);
