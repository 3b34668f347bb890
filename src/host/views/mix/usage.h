// How much each class of instruction was used in some part of a run.
#pragma once

#include "views/mix/options.h"

typedef struct {
  uint64_t executions;
  uint64_t repetitions;  // of a REP
  uint64_t true_predicates;
  uint64_t in_code;  // instructions, whether they ran or not
  uint64_t reached;  // those of them that ran
} ClassUse;

// Emptying it costs only as much as filling it did.
typedef struct Usage {
  const ClassifiedCode *classified;
  ClassUse *uses;  // for each class
  VECTOR(uint32_t) used;
  const Selection *selection;  // a caller sets it to leave out the inlined code that was not chosen
} Usage;

Usage usage_new(const ClassifiedCode *classified);
// `to` is clear.
void usage_copy(Usage *to, const Usage *from);
void usage_clear(Usage *usage);
void usage_free(Usage *usage);

// Adds a function's code to the static counts.
void usage_add_code(Usage *usage, size_t function);
void usage_add_block(Usage *usage, size_t block, uint64_t executions);
void usage_add_tally(Usage *usage, size_t tally, uint64_t count);
// Adds what was counted in a scope, in the chosen functions or, for a NULL selection, in all.
void usage_add_scope(Usage *usage, const ProfileScope *scope, const Selection *selection);

// The figures of a row, or of many.
typedef struct {
  uint64_t instructions, static_instructions, reached;
  uint64_t flops, static_flops;
  uint64_t bytes_read, bytes_written;
  uint64_t repetitions, predicated, true_predicates;
  uint16_t traits;  // that any of its classes has
} Amounts;

// Adds the use of the class that has this index.
void amounts_add(Amounts *amounts, const Usage *usage, uint32_t index);
Amounts amounts_of_all(const Usage *usage);
