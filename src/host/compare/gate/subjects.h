// The runs, modules, regions or functions that a limit is about.
#pragma once

#include "compare/diff/name_index.h"
#include "compare/gate/limits.h"

typedef VECTOR(uint32_t) Subjects;  // among the pairs of the limit's level

// The caller sets the first two members.
typedef struct {
  const Comparison *comparison;
  Table *notes;
  NameIndex names;
  Map inlined;  // the hashed names of what the new run has inlined
} SubjectFinder;

// Fails if the limit cannot be judged: it matches nothing, or its metric was not measured. Free the subjects either
// way.
bool subjects_find(SubjectFinder *finder, const Limit *limit, Subjects *subjects, Error *err);
void subject_finder_free(SubjectFinder *finder);
