// What the store asks of the git repository that holds the current folder. Each runs the `git` program.
#pragma once

#include "base/error.h"
#include "base/text.h"

// The caller frees either result. On failure, each sets err and returns NULL.
// The folder that all the repository's work trees share.
char *git_common_folder(Error *err);
// The full id of the commit that a revision names.
char *git_resolve(const char *revision, Error *err);

// Whether a tracked file differs from HEAD.
bool git_has_changes(void);

// Offers a file's latest committed versions, in whichever repository holds it, until `take` returns true. The path that
// it is given is that of a copy, which lasts for the call.
void git_visit_versions(const char *path, bool (*take)(void *context, const char *copy), void *context);

#define GIT_NO_COMMIT UINT32_MAX
enum { GIT_SHORT_ID = 10 };  // how much of an id people are shown

typedef struct {
  const char *id, *date, *subject;
  uint32_t parent;  // the first, which comes later in the history; or GIT_NO_COMMIT
} GitCommit;

// A zeroed one is empty.
typedef struct {
  VECTOR(GitCommit) commits;  // the revision's, and then its ancestors, children before parents
  Text text;
} GitHistory;

// Free the history either way.
bool git_history(const char *revision, GitHistory *history, Error *err);
void git_history_free(GitHistory *history);
