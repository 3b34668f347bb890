// One side of a comparison, as the command line names it: a profile, a text baseline, a stored profile (@REVISION or
// @REVISION:NAME), or several profiles of different sizes, which may be given as their folder.
#pragma once

#include "cli/view.h"
#include "compare/growth/growth.h"

// --store; it stores into a const char *.
extern const Option store_options[];

typedef struct {
  const char *param, *argument;
} SizeOptions;

// --param and --argument; they store into a SizeOptions.
extern const Option size_options[];

// A zeroed one is empty.
typedef struct {
  VECTOR(GrowthRun) runs;  // which it owns; none for a baseline
  RunCosts *costs;         // of the largest size; from compared_add_up on
  RunCosts plain;
  Growth growth;
  Total total;  // of a baseline, before any filter
  Error note;   // which stored profile was taken, if that is not plain from its name
  Arena arena;
} Compared;

// Whether a name is that of one profile's file, and so not of a whole side in another form.
bool compared_is_profile(const char *name);

// `other`, which may be NULL, is the side whose name a stored profile should have.
bool compared_read(Compared *side, const char *name, const char *store, const Compared *other, Error *err);
// False, with the cause in `why`, unless each of its runs is sound.
bool compared_is_sound(const Compared *side, int exit_status, Error *why);

// Counts the filter's process, thread and region. Several runs get models, and so do the kept calls of one if
// `fits_calls`.
bool compared_add_up(Compared *side, const Filter *filter, const SizeOptions *sizes, bool fits_calls, Error *err);

// --fixed-work; it stores into a bool.
extern const Option fixed_work_options[];
// False, with the cause and the remedy in `err`, if the clock decided how much work a run did. Both sides must have
// been added up. `old` may be NULL.
bool compared_is_fixed_work(Compared *old, Compared *new, const Filter *filter, Error *err);

// Pairs two sides and applies the rest of the filter. Their notes go into the table. Free the comparison either way.
bool compared_pair(Compared *old, Compared *new, const Filter *filter, Comparison *comparison, Table *table,
                   Error *err);

// Borrows from the side and from `totals`.
Envelope compared_envelope(const Compared *side, Total totals[VIEW_MAX_TOTALS]);

void compared_free(Compared *side);
