// The rows of a mix that each class of instruction belongs to.
#pragma once

#include "views/mix/options.h"

enum { MAX_KINDS_OF_CLASS = 8 };

typedef struct {
  const char *name;
  const InstructionClass *example;
  bool counts_reads, counts_writes;  // which of its instructions' bytes it speaks of
} Kind;

typedef struct {
  uint32_t count;
  uint32_t kinds[MAX_KINDS_OF_CLASS];
} Membership;

typedef struct {
  VECTOR(Kind) all;
  Membership *of_classes;
} Kinds;

// The names go into the arena.
Kinds kinds_make(const ClassifiedCode *classified, MixKey key, Arena *arena);
void kinds_free(Kinds *kinds);
