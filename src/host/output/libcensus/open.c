// Opens a profile, checks all that the rest of the library relies on, and indexes its handles.
#include <stdio.h>

#include "libcensus/private.h"
#include "profile/heap.h"

static const char *const *end_with_null(const ProfileTexts *texts, Arena *arena) {
  const char **list = arena_allocate(arena, (texts->count + 1) * sizeof *list);
  for (size_t i = 0; i < texts->count; i++) list[i] = texts->items[i];
  return list;
}

static void describe_run(CensusProfile *opened) {
  const Profile *profile = opened->profile;
  opened->run =
      (CensusRun){.size = sizeof(CensusRun),
                  .command = end_with_null(&profile->command, &opened->arena),
                  .warnings = end_with_null(&profile->warnings, &opened->arena),
                  .exit_status = profile->run.exit_status == PROFILE_NONE ? -1 : (int)profile->run.exit_status,
                  .complete = profile->run.complete,
                  .node_limit = (uint32_t)opened->paths->nodes.count};
}

static int compare_handles(const void *left_item, const void *right_item) {
  uint32_t left = *(const uint32_t *)left_item, right = *(const uint32_t *)right_item;
  return (left > right) - (left < right);
}

static void index_handles(CensusProfile *opened) {
  for (size_t i = 0; i < opened->contexts->all.count; i++) {
    uint32_t handle = opened->contexts->all.items[i].handle;
    if (!handle || map_get(&opened->context_numbers, handle)) continue;
    map_put(&opened->context_numbers, handle, i + 1);
    VECTOR_PUSH(&opened->handles, handle);
  }
  VECTOR_SORT(&opened->handles, compare_handles);
}

static bool read_parts(CensusProfile *opened, const char *path, Error *err) {
  if (!path) return error_set(err, "no profile was named");
  const Profile *profile = opened->profile = profile_read(path, err);
  if (!profile || !query_open(profile, &(Filter){0}, QUERY_OF_RUN, &opened->notes, &opened->query, err)) return false;
  opened->paths = query_paths(&opened->query);
  opened->contexts = query_contexts(&opened->query);
  return query_is_sound(&opened->query, err) &&
         (heap_nodes_are_sound(profile, opened->paths->nodes.count) ||
          error_set(err, "%s is damaged: its heap refers to call paths that it lacks", path));
}

CensusProfile *census_profile_open(const char *path, char *error, size_t error_size) {
  CensusProfile *opened = memory_zeroed(1, sizeof *opened);
  Error err;
  if (!read_parts(opened, path, &err)) {
    (void)snprintf(error, error_size, "%s", err.text);
    census_profile_close(opened);
    return NULL;
  }
  describe_run(opened);
  index_handles(opened);
  library_list_metrics(opened);
  opened->callers = memory_zeroed(opened->paths->nodes.count, sizeof(void *));
  opened->entries = memory_zeroed(opened->paths->nodes.count, sizeof(void *));
  opened->context_frames = memory_zeroed(opened->contexts->all.count, sizeof(void *));
  return opened;
}

void census_profile_close(CensusProfile *profile) {
  if (!profile) return;
  VECTOR_EACH(metric, &profile->metrics) free(metric->own);
  VECTOR_FREE(&profile->metrics);
  VECTOR_FREE(&profile->handles);
  map_free(&profile->context_numbers);
  free(profile->callers);
  free(profile->entries);
  free(profile->context_frames);
  arena_free(&profile->arena);
  query_free(&profile->query);
  table_free(&profile->notes);
  profile_free(profile->profile);
  free(profile);
}

const CensusRun *census_profile_run(const CensusProfile *profile) { return &profile->run; }

const uint32_t *census_profile_handles(const CensusProfile *profile, size_t *count) {
  *count = profile->handles.count;
  return profile->handles.items;
}

uint32_t census_profile_node_of(const CensusProfile *profile, uint32_t handle) {
  uint64_t number = map_get(&profile->context_numbers, handle);
  return number ? profile->contexts->all.items[number - 1].node : 0;
}
