// A store's profiles along the history of one revision.
#pragma once

#include "profile/store/git.h"
#include "profile/store/store.h"

// The newest profile of one name at one commit.
typedef struct TimelinePoint {
  const StoreEntry *entry;
  const GitCommit *commit;
  // The nearest one of that name through first parents. If there is none, and this commit and the nearest with any
  // profile have one each whose names begin with the same word, it is that one: the program's arguments changed.
  const struct TimelinePoint *before;
} TimelinePoint;

// Borrows the store's entries.
typedef struct {
  GitHistory history;
  VECTOR(TimelinePoint) points;  // in the history's order
  struct TimelineStop *stops;    // for each commit
} Timeline;

// Free the timeline either way.
bool timeline_make(const Store *store, const char *revision, Timeline *timeline, Error *err);
void timeline_free(Timeline *timeline);

// The profile of a name, which may be NULL, at the revision, or else at its nearest ancestor through first parents.
// Unless `is_exact`, the only profile of the nearest commit that has any will do. If none does, sets err and returns
// NULL.
const TimelinePoint *timeline_find(const Timeline *timeline, const char *name, bool is_exact, Error *err);
