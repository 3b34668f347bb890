// Reads the warnings as 0.1.0 worded them.
#include "profile/migrate_gaps.h"

#include <string.h>

#include "profile/counts.h"
#include "profile/gaps.h"

// The first row that fits a warning says what it is about.
static const struct {
  const char *words;
  Aspect aspect;
} WORDINGS[] = {
    {PROFILE_LACKS_RANKS, ASPECT_RANKS},
    {"counts stop there", ASPECT_ENDING},
    {"calls were kept", ASPECT_KEPT_CALLS},
    {"calls of allocators were kept", ASPECT_KEPT_CALLS},
    {"--args kept only", ASPECT_KEPT_CALLS},
    {"no malloc was found", ASPECT_ALLOCATIONS},
    {"matches no function; was it inlined, or stripped?", ASPECT_ALLOCATIONS},
};

// Any other warning of an incomplete profile may tell of lost counts.
static void read_warning(Profile *profile, const char *warning) {
  for (size_t i = 0; i < COUNT_OF(WORDINGS); i++) {
    if (!strstr(warning, WORDINGS[i].words)) continue;
    profile_add_gap(profile, PROFILE_NONE, WORDINGS[i].aspect, "%s", warning);
    return;
  }
  if (!profile->run.complete && !strstr(warning, "double free in") && !strstr(warning, "despite --reproducible"))
    profile_add_gap(profile, PROFILE_NONE, ASPECT_COUNTS, "%s", warning);
}

static bool runs_glibc(const Profile *profile, const ProfileScope *scope) {
  for (CountReader reader = counts_read(scope->blocks); counts_next(&reader);) {
    const ProfileFunction *function = &profile->functions.items[profile->blocks.items[reader.count.index].function];
    if (strcmp(profile->modules.items[function->module].name, "libc.so.6") == 0) return true;
  }
  return false;
}

// A process's allocator was found if it allocated or ran the shared glibc, or if it is a fork of one that did.
static void doubt_allocators(Profile *profile) {
  bool *is_seen = memory_zeroed(profile->processes.count, sizeof *is_seen);
  VECTOR_EACH(site, &profile->heap_sites) is_seen[profile->heaps.items[site->heap].process] = true;
  VECTOR_EACH(scope, &profile->scopes) {
    if (!is_seen[scope->process]) is_seen[scope->process] = runs_glibc(profile, scope);
  }
  for (uint32_t i = 0; i < profile->processes.count; i++) {
    const ProfileProcess *process = &profile->processes.items[i];
    is_seen[i] |= process->parent != PROFILE_NONE && strcmp(process->origin, "fork") == 0 && is_seen[process->parent];
    if (!is_seen[i] && process->instructions)
      profile_add_gap(profile, i, ASPECT_ALLOCATIONS, "census %s may have missed the allocator of %s; record again",
                      profile->run.version, process->name);
  }
  free(is_seen);
}

// Children that ran natively left no trace but the calls that made them.
static bool may_have_children(const Profile *profile) {
  uint64_t made = 0;
  VECTOR_EACH(tally, &profile->tallies) {
    if (tally->name && (strstr(tally->name, "fork") || strstr(tally->name, "clone"))) made += tally->total;
  }
  return made + profile->processes.count > profile->threads.count;
}

bool migrate_gaps(Profile *profile, Error *err) {
  (void)err;
  VECTOR_EACH(warning, &profile->warnings) read_warning(profile, *warning);
  if (!profile->run.complete && !profile->gaps.count)
    profile_add_gap(profile, PROFILE_NONE, ASPECT_COUNTS, "some counts are lost");
  if (!profile->heaps.count) return true;
  doubt_allocators(profile);
  if (profile->plan.no_children && may_have_children(profile))
    profile_add_gap(profile, PROFILE_NONE, ASPECT_ALLOCATIONS, "--no-children left the heaps of children unseen");
  profile_add_heap_gaps(profile);
  return true;
}
