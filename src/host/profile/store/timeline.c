// Lays the entries of a store along the commits.
#include "profile/store/timeline.h"

#include <string.h>

#include "base/map.h"

struct TimelineStop {
  uint32_t first, count;  // its points
  uint32_t nearest;       // the commit itself or the nearest ancestor that has points; or GIT_NO_COMMIT
};

typedef struct TimelineStop Stop;

static int compare_points(const void *left_item, const void *right_item) {
  const TimelinePoint *left = left_item, *right = right_item;
  if (left->commit != right->commit) return left->commit < right->commit ? -1 : 1;
  return strcmp(left->entry->name, right->entry->name);
}

static void add_points(const Store *store, Timeline *timeline) {
  Map commits = {0}, seen = {0};
  VECTOR_EACH(commit, &timeline->history.commits) map_put(&commits, hash_string(commit->id), (uintptr_t)commit);
  VECTOR_EACH(entry, &store->entries) {
    const GitCommit *commit = map_get_pointer(&commits, hash_string(entry->commit));
    uint64_t key = hash_string(entry->name) + (uintptr_t)commit;
    if (commit && !map_get(&seen, key))
      VECTOR_PUSH(&timeline->points, (TimelinePoint){.entry = entry, .commit = commit});
    map_put(&seen, key, 1);
  }
  VECTOR_SORT(&timeline->points, compare_points);
  map_free(&commits);
  map_free(&seen);
}

// NULL if neither the commit nor an ancestor has a profile.
static const Stop *nearest_stop(const Timeline *timeline, uint32_t commit) {
  if (commit == GIT_NO_COMMIT || timeline->stops[commit].nearest == GIT_NO_COMMIT) return NULL;
  return &timeline->stops[timeline->stops[commit].nearest];
}

static const TimelinePoint *find_from(const Timeline *timeline, uint32_t commit, const char *name) {
  for (const Stop *stop; (stop = nearest_stop(timeline, commit));) {
    const TimelinePoint *points = &timeline->points.items[stop->first];
    TimelinePoint wanted = {.entry = &(StoreEntry){.name = name}, .commit = points->commit};
    const TimelinePoint *found = bsearch(&wanted, points, stop->count, sizeof wanted, compare_points);
    if (found) return found;
    commit = points->commit->parent;
  }
  return NULL;
}

static const TimelinePoint *only_point(const Timeline *timeline, const Stop *stop) {
  return stop && stop->count == 1 ? &timeline->points.items[stop->first] : NULL;
}

static bool have_one_program(const char *left, const char *right) {
  size_t length = strcspn(left, " ");
  return length == strcspn(right, " ") && memcmp(left, right, length) == 0;
}

static void link_points(Timeline *timeline) {
  const GitCommit *commits = timeline->history.commits.items;
  Stop *stops = timeline->stops = memory_zeroed(timeline->history.commits.count, sizeof *stops);
  VECTOR_EACH(point, &timeline->points) {
    Stop *stop = &stops[point->commit - commits];
    if (!stop->count++) stop->first = (uint32_t)(point - timeline->points.items);
  }
  for (uint32_t i = (uint32_t)timeline->history.commits.count; i--;) {
    uint32_t parent = commits[i].parent;
    stops[i].nearest = stops[i].count ? i : parent == GIT_NO_COMMIT ? GIT_NO_COMMIT : stops[parent].nearest;
  }
  VECTOR_EACH(point, &timeline->points) {
    point->before = find_from(timeline, point->commit->parent, point->entry->name);
    const TimelinePoint *only = only_point(timeline, nearest_stop(timeline, point->commit->parent));
    if (!point->before && only && stops[point->commit - commits].count == 1 &&
        have_one_program(only->entry->name, point->entry->name))
      point->before = only;
  }
}

bool timeline_make(const Store *store, const char *revision, Timeline *timeline, Error *err) {
  *timeline = (Timeline){0};
  if (!git_history(revision, &timeline->history, err)) return false;
  add_points(store, timeline);
  link_points(timeline);
  return true;
}

void timeline_free(Timeline *timeline) {
  git_history_free(&timeline->history);
  VECTOR_FREE(&timeline->points);
  free(timeline->stops);
}

const TimelinePoint *timeline_find(const Timeline *timeline, const char *name, bool is_exact, Error *err) {
  const Stop *stop = timeline->points.count ? nearest_stop(timeline, 0) : NULL;
  if (!stop) {
    error_set(err, "no profile is stored for that commit or an ancestor; see `census store add`");
    return NULL;
  }
  const TimelinePoint *found = name ? find_from(timeline, 0, name) : NULL, *only = only_point(timeline, stop);
  if (!found && !is_exact && only) found = only;
  if (found) return found;
  if (name)
    error_set(err, "no profile named '%s' is stored for that commit or an ancestor; write @REVISION:NAME with", name);
  else
    error_set(err, "several profiles are stored there; write @REVISION:NAME with");
  const char *separator = "";
  VECTOR_EACH(point, &timeline->points) {
    if (&timeline->stops[point->commit - timeline->history.commits.items] != stop) continue;
    error_append(err, "%s '%s'", separator, point->entry->name);
    separator = " or";
  }
  return NULL;
}
