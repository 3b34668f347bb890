// Finds and adds the gaps of a profile.
#include "profile/gaps.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"

// What a killed process did up to its end was all seen, so its ending spoils nothing else. And whoever asks for the
// scan asks for the allocations too, in scopes of its own.
static bool spoils(Aspect gap, Aspect wanted) {
  if (gap == wanted) return true;
  if (wanted == ASPECT_RANKS || wanted == ASPECT_ENDING || wanted == ASPECT_LEAKS) return false;
  return gap == ASPECT_COUNTS || gap == ASPECT_RANKS ||
         (gap == ASPECT_PATHS && (wanted == ASPECT_ALLOCATIONS || wanted == ASPECT_ACCESSES));
}

// Only a merge can have such a rank. A process may lack a heap just because it shared its parent's.
static bool has_rank_without_heap(const Profile *profile, const bool *scopes) {
  Map ranks = {0};
  VECTOR_EACH(heap, &profile->heaps) map_put(&ranks, profile->processes.items[heap->process].rank, true);
  bool has_one = false;
  for (size_t i = 0; ranks.count && i < profile->scopes.count; i++)
    has_one |=
        (!scopes || scopes[i]) && !map_get(&ranks, profile->processes.items[profile->scopes.items[i].process].rank);
  map_free(&ranks);
  return has_one;
}

const char *profile_find_gap(const Profile *profile, Aspect aspect, const bool *scopes) {
  enum { HAS_SCOPE = 1, IS_CHOSEN = 2 };
  uint8_t *states = memory_zeroed(profile->processes.count, sizeof *states);
  for (size_t i = 0; scopes && profile->gaps.count && i < profile->scopes.count; i++)
    states[profile->scopes.items[i].process] |= HAS_SCOPE | (scopes[i] ? IS_CHOSEN : 0);
  const char *text = NULL;
  VECTOR_EACH(gap, &profile->gaps) {
    bool holds = gap->process == PROFILE_NONE || states[gap->process] != HAS_SCOPE;
    if (!text && holds && spoils(gap->aspect, aspect)) text = gap->text;
  }
  free(states);
  if (!text && aspect == ASPECT_ALLOCATIONS && has_rank_without_heap(profile, scopes))
    return "some of the merged ranks were recorded without --heap; choose the others with --rank";
  return text;
}

void profile_add_gap(Profile *profile, uint32_t process, Aspect aspect, const char *format, ...) {
  Error why;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(why.text, sizeof why.text, format, arguments);
  va_end(arguments);
  VECTOR_PUSH(&profile->gaps, (ProfileGap){process, aspect, arena_string(&profile->arena, why.text)});
}

static const char *why_unscanned(const ProfileProcess *process) {
  if (strcmp(process->end, "running") == 0) return "it was still running";
  if (strcmp(process->end, "killed") == 0 || strcmp(process->end, "signal") == 0)
    return "it was killed, and not by SIGINT";
  return "census could not read its memory as it ended";
}

void profile_add_heap_gaps(Profile *profile) {
  bool *is_told = memory_zeroed(profile->heaps.count + profile->processes.count, sizeof *is_told);
  VECTOR_EACH(site, &profile->heap_sites) {
    const ProfileHeap *heap = &profile->heaps.items[site->heap];
    if (heap->is_scanned || !site->figures.live_blocks || is_told[site->heap]) continue;
    is_told[site->heap] = true;
    const ProfileProcess *process = &profile->processes.items[heap->process];
    profile_add_gap(profile, heap->process, ASPECT_LEAKS, "%s (pid %u) was not scanned for leaks, because %s",
                    process->name, process->pid, why_unscanned(process));
  }
  VECTOR_EACH(bad, &profile->bad_frees) {
    uint32_t index = profile->scopes.items[bad->scope].process;
    if (bad->kind != BAD_FREE_WILD || is_told[profile->heaps.count + index]) continue;
    is_told[profile->heaps.count + index] = true;
    const ProfileProcess *process = &profile->processes.items[index];
    profile_add_gap(profile, index, ASPECT_ALLOCATIONS,
                    "%s (pid %u) freed a block that was not seen to be allocated; mend the wild free that `census heap "
                    "--by bad-free` shows, or name its allocator with --allocator",
                    process->name, process->pid);
  }
  free(is_told);
}

bool profile_lacks_ranks(const Profile *profile, Error *why) {
  uint32_t size = 0, present = 0, first = 0;
  VECTOR_EACH(rank, &profile->ranks) size = MAX(size, rank->job_size);
  VECTOR_EACH(rank, &profile->ranks) {
    present += rank->number < size;
    first += rank->number == first;
  }
  error_set(why, PROFILE_LACKS_RANKS "%u of its job's %u ranks, starting with rank %u", size - present, size, first);
  return present != size;
}
