// Offers the costliest ranks, threads, processes and regions, wherever the run has more than one.
#include "html/slices.h"

#include <string.h>
#include <sys/param.h>

#include "query/ranks.h"

enum { MAX_SLICES_OF_A_KIND = 24, MIN_SLICES_OF_A_KIND = 4, BLOCKS_OF_A_KIND = 1 << 20 };

// Each slice takes another pass over the profile, so a large one has fewer.
static size_t slice_limit(const Profile *profile) {
  return MAX(MIN(BLOCKS_OF_A_KIND / (profile->blocks.count + 1), MAX_SLICES_OF_A_KIND), MIN_SLICES_OF_A_KIND);
}

typedef struct {
  const char *name, *plural;
  size_t scope_member;  // the offset of its index in a ProfileScope
  char *(*label)(const Profile *profile, uint32_t index);
  uint32_t *regrouping;  // leads from that index to its own; or NULL
} SliceKind;

static char *thread_label(const Profile *profile, uint32_t index) {
  const ProfileThread *thread = &profile->threads.items[index];
  return memory_format("thread %u: %s (tid %u)", index + 1, thread->name, thread->tid);
}

static char *process_label(const Profile *profile, uint32_t index) {
  const ProfileProcess *process = &profile->processes.items[index];
  return memory_format("process %u: %s (pid %u)", index + 1, process->name, process->pid);
}

static char *region_label(const Profile *profile, uint32_t index) {
  return memory_format("region %u: %s", profile->regions.items[index].number, profile->regions.items[index].name);
}

static char *rank_label(const Profile *profile, uint32_t index) {
  return index < profile->ranks.count ? memory_format("rank %u", profile->ranks.items[index].number)
                                      : memory_format("no rank");
}

static uint32_t index_in(const ProfileScope *scope, const SliceKind *kind) {
  uint32_t index;
  memcpy(&index, (const char *)scope + kind->scope_member, sizeof index);
  return kind->regrouping ? kind->regrouping[index] : index;
}

typedef struct {
  uint32_t index;
  uint64_t instructions;
  bool is_chosen;
} Candidate;

static int by_falling_cost(const void *left_item, const void *right_item) {
  const Candidate *left = left_item, *right = right_item;
  if (left->is_chosen != right->is_chosen) return right->is_chosen - left->is_chosen;
  if (left->instructions != right->instructions) return left->instructions > right->instructions ? -1 : 1;
  return (left->index > right->index) - (left->index < right->index);
}

static void add_kind(Slices *slices, const Profile *profile, const bool *scopes, const SliceKind *kind, size_t count) {
  Candidate *candidates = memory_zeroed(count, sizeof *candidates);
  size_t chosen = 0, limit = slice_limit(profile);
  for (size_t i = 0; i < profile->scopes.count; i++) {
    if (!scopes[i]) continue;
    uint32_t index = index_in(&profile->scopes.items[i], kind);
    chosen += !candidates[index].is_chosen;
    candidates[index] =
        (Candidate){index, candidates[index].instructions + profile->scopes.items[i].instructions, true};
  }
  qsort(candidates, count, sizeof *candidates, by_falling_cost);
  for (size_t i = 0; chosen > 1 && i < chosen && i < limit; i++) {
    Slice slice = {(unsigned)slices->all.count, kind->plural, kind->label(profile, candidates[i].index),
                   candidates[i].instructions, .scopes = memory_zeroed(profile->scopes.count, sizeof(bool))};
    for (size_t scope = 0; scope < profile->scopes.count; scope++)
      slice.scopes[scope] = scopes[scope] && index_in(&profile->scopes.items[scope], kind) == candidates[i].index;
    VECTOR_PUSH(&slices->all, slice);
  }
  if (chosen > limit)
    VECTOR_PUSH(&slices->notes,
                memory_format("the totals cover all %zu %s, but only the %zu costliest can be chosen; for another, use "
                              "`census html --%s`",
                              chosen, kind->plural, limit, kind->name));
  free(candidates);
}

Slices slices_make(const Profile *profile, const bool *scopes) {
  static const SliceKind thread = {"thread", "threads", offsetof(ProfileScope, thread), thread_label, NULL};
  static const SliceKind process = {"process", "processes", offsetof(ProfileScope, process), process_label, NULL};
  static const SliceKind region = {"region", "regions", offsetof(ProfileScope, region), region_label, NULL};
  Slice whole = {.kind = "whole",
                 .label = memory_format("All threads"),
                 .scopes = memory_zeroed(profile->scopes.count, sizeof(bool)),
                 .divisor = 1};
  for (size_t i = 0; i < profile->scopes.count; i++) {
    whole.scopes[i] = scopes[i];
    if (scopes[i]) whole.instructions += profile->scopes.items[i].instructions;
  }
  Slices slices = {0};
  VECTOR_PUSH(&slices.all, whole);
  SliceKind rank = {"rank", "ranks", offsetof(ProfileScope, process), rank_label, ranks_of_processes(profile)};
  add_kind(&slices, profile, scopes, &rank, profile->ranks.count + 1);
  free(rank.regrouping);
  add_kind(&slices, profile, scopes, &thread, profile->threads.count);
  // Where no process has two threads, the threads are the processes.
  if (profile->processes.count < profile->threads.count)
    add_kind(&slices, profile, scopes, &process, profile->processes.count);
  add_kind(&slices, profile, scopes, &region, profile->regions.count);
  for (size_t i = 1; i < slices.all.count; i++) slices.all.items[i].divisor = 2 * (slices.all.count - 1);
  return slices;
}

void slices_free(Slices *slices) {
  VECTOR_EACH(slice, &slices->all) {
    free(slice->label);
    free(slice->scopes);
  }
  VECTOR_EACH(note, &slices->notes) free((char *)*note);
  VECTOR_FREE(&slices->all);
  VECTOR_FREE(&slices->notes);
}
