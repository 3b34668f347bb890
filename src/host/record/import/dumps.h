// The dumps that a run asked for, each of which ends a part of its counts. A profile keeps only the regions that those
// left something in.
#pragma once

#include <stdint.h>

#include "base/vector.h"

typedef struct {
  uint32_t id;
  uint32_t process;           // in the profile, or PROFILE_NONE if it is lost
  uint32_t thread;            // the same; PROFILE_NONE for all of the process's
  const char *name;           // that the request gave, or empty
  uint32_t action, function;  // as in RawRegionEnd
} Dump;

typedef struct {
  VECTOR(Dump) all;     // in the order in which they were made
  uint32_t *of_scopes;  // for each scope of the profile: the id of the dump that ended it, or 0
} Dumps;

static inline void dumps_free(Dumps *dumps) {
  VECTOR_FREE(&dumps->all);
  free(dumps->of_scopes);
}

// With plan.bench, the name of the region that has the laps which the program did not name.
#define IMPORT_UNNAMED_BENCHMARK "[unnamed]"
