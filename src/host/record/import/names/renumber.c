// Gives a profile new functions.
#include "import/names/renumber.h"

#include <assert.h>
#include <string.h>

#include "import/names/renumber_paths.h"
#include "profile/schema.h"
#include "profile/times.h"

struct Renumbering {
  Profile *profile;
  Paths paths;
  Contexts contexts;
};

Renumbering *renumbering_begin(Profile *profile, Error *err) {
  Renumbering *renumbering = memory_zeroed(1, sizeof *renumbering);
  renumbering->profile = profile;
  if (!profile_has_paths(profile)) return renumbering;
  if (paths_open(profile, NULL, &renumbering->paths, err) &&
      contexts_open(profile, &renumbering->paths, &renumbering->contexts, err))
    return renumbering;
  renumbering_free(renumbering);
  return NULL;
}

static void install_functions(Profile *profile, const ProfileFunction *functions, size_t count) {
  profile->functions.count = profile->functions.capacity = 0;
  uint32_t block = 0;
  for (uint32_t i = 0; i < count; i++) {
    VECTOR_PUSH(&profile->functions, functions[i]);
    profile->functions.items[i].first_block = block;
    for (uint32_t left = functions[i].block_count; left; left--) profile->blocks.items[block++].function = i;
  }
  assert(block == profile->blocks.count);
}

void renumbering_apply(Renumbering *renumbering, const ProfileFunction *functions, size_t count,
                       const uint32_t *successors) {
  Profile *profile = renumbering->profile;
  schema_renumber(profile, offsetof(Profile, functions), successors);
  VECTOR_EACH(trace, &profile->traces) calls_renumber(trace, successors, &profile->arena);
  ProfileFunction *old = profile->functions.items;
  profile->functions.items = NULL;
  install_functions(profile, functions, count);
  profile_add_up(profile);
  if (profile_has_paths(profile)) renumber_paths(profile, &renumbering->paths, old, successors);
  renumber_contexts(profile, &renumbering->contexts, old, successors);
  free(old);
}

void renumbering_free(Renumbering *renumbering) {
  paths_free(&renumbering->paths);
  contexts_free(&renumbering->contexts);
  free(renumbering);
}
