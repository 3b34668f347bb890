// Packs, unpacks and sums the tree of call paths.
#include "profile/paths.h"

#include <assert.h>
#include <sys/param.h>

#include <string.h>
#include "profile/counts.h"

static Packed pack_edges(Profile *profile, const Paths *paths) {
  Packer packer = {0};
  for (size_t i = 1; i < paths->edges.count; i++) {
    const PathEdge *edge = &paths->edges.items[i];
    pack_number(&packer, edge->kind);
    pack_number(&packer, edge->callee + 1);
    pack_number(&packer, edge->caller + 1);
    if (edge->caller != PROFILE_NONE)
      pack_difference(&packer, edge->site - profile->functions.items[edge->caller].address);
  }
  return packer_keep(&packer, &profile->arena);
}

static bool unpack_edges(const Profile *profile, Paths *paths) {
  VECTOR_PUSH(&paths->edges, (PathEdge){.caller = PROFILE_NONE, .callee = PROFILE_NONE});
  Unpacker unpacker = unpack(profile->paths.items->edges);
  while (!unpack_done(&unpacker)) {
    uint64_t kind = unpack_number(&unpacker), callee = unpack_number(&unpacker), caller = unpack_number(&unpacker);
    if (kind >= EDGE_KINDS || callee > profile->functions.count || caller > profile->functions.count) return false;
    uint64_t site = caller ? profile->functions.items[caller - 1].address + unpack_difference(&unpacker) : 0;
    VECTOR_PUSH(&paths->edges, (PathEdge){site, (uint32_t)caller - 1, (uint32_t)callee - 1, (uint32_t)kind});
  }
  return !unpacker.failed;
}

static Packed pack_nodes(Profile *profile, const Paths *paths) {
  Packer packer = {0};
  VECTOR_RESERVE(&packer, 4 * paths->nodes.count);
  for (uint32_t i = 1; i < paths->nodes.count; i++) {
    uint32_t levels = 0;
    for (uint32_t node = i - 1; node != paths->nodes.items[i].parent; node = paths->nodes.items[node].parent) levels++;
    pack_number(&packer, levels);
    pack_number(&packer, paths->nodes.items[i].edge);
  }
  return packer_keep(&packer, &profile->arena);
}

static bool unpack_nodes(const Profile *profile, Paths *paths) {
  Unpacker unpacker = unpack(profile->paths.items->nodes);
  VECTOR_RESERVE(&paths->nodes, unpacker.left / 2 + 1);
  VECTOR_PUSH(&paths->nodes, (PathNode){0});
  uint32_t stack[PATHS_MAX_DEPTH + 1] = {0};
  for (size_t depth = 0; !unpack_done(&unpacker);) {
    uint64_t levels = unpack_number(&unpacker), edge = unpack_number(&unpacker);
    if (levels > depth || depth - levels == PATHS_MAX_DEPTH || !edge || edge >= paths->edges.count) return false;
    depth -= levels;
    paths->nodes.items[paths->nodes.count] = (PathNode){.parent = stack[depth], .edge = (uint32_t)edge};
    stack[++depth] = (uint32_t)paths->nodes.count++;
  }
  return !unpacker.failed;
}

void paths_find_extents(const Profile *profile, Paths *paths) {
  PathNode *nodes = paths->nodes.items;
  for (uint32_t i = (uint32_t)paths->nodes.count; i--;) {
    nodes[i].end = MAX(nodes[i].end, i + 1);
    nodes[nodes[i].parent].end = MAX(nodes[nodes[i].parent].end, nodes[i].end);
  }
  // Where the last outermost node of each function or marker ends, and the last outermost call of each guest.
  size_t count = profile->functions.count;
  uint32_t *ends = memory_zeroed(2 * count + EDGE_KINDS, sizeof *ends), *guest_ends = ends + count + EDGE_KINDS;
  for (uint32_t i = 1; i < paths->nodes.count; i++) {
    const PathEdge *edge = paths_edge(paths, i);
    bool is_marker = edge->kind >= EDGE_SIGNAL;
    uint32_t *end = &ends[edge->callee != PROFILE_NONE ? edge->callee : count + (is_marker ? edge->kind : 0)];
    nodes[i].is_nested = i < *end;
    if (nodes[i].edge) *end = MAX(*end, nodes[i].end);
    nodes[i].is_guests_call = edge->caller != paths_edge(paths, nodes[i].parent)->callee &&
                              edge->caller != PROFILE_NONE && i >= guest_ends[edge->caller];
    if (nodes[i].is_guests_call) guest_ends[edge->caller] = nodes[i].end;
  }
  free(ends);
}

static bool add_scope(const Profile *profile, const ProfileScope *scope, Paths *paths, uint64_t *all_calls) {
  uint64_t left = scope->instructions;
  CountReader reader = counts_read(scope->paths);
  while (counts_next(&reader)) {
    Count count = reader.count;
    if (!count.index || count.index >= paths->nodes.count || count.count > left ||
        count.taken > PROFILE_MAX_COUNT - *all_calls)
      return false;
    left -= count.count;
    *all_calls += count.taken;
    paths->instructions[count.index] += count.count;
    paths->calls[count.index] += count.taken;
  }
  spill_done_with(&profile->spill, scope->paths);
  return !reader.unpacker.failed && !left;
}

void paths_sum_subtrees(const Paths *paths, uint64_t *costs) {
  for (size_t i = paths->nodes.count; --i;) costs[paths->nodes.items[i].parent] += costs[i];
}

static bool add_up(const Profile *profile, const bool *scopes, Paths *paths) {
  free(paths->instructions);
  free(paths->calls);
  paths->instructions = memory_zeroed(paths->nodes.count, sizeof(uint64_t));
  paths->calls = memory_zeroed(paths->nodes.count, sizeof(uint64_t));
  uint64_t all_calls = 0;
  for (size_t i = 0; i < profile->scopes.count; i++)
    if ((!scopes || scopes[i]) && !add_scope(profile, &profile->scopes.items[i], paths, &all_calls)) return false;
  return true;
}

bool paths_are_recorded(const Profile *profile, Error *err) {
  return profile_has_paths(profile) || error_set(err, "this profile has no call paths; record again without --flat");
}

bool paths_open(const Profile *profile, const bool *scopes, Paths *paths, Error *err) {
  *paths = (Paths){0};
  if (!paths_are_recorded(profile, err)) return false;
  if (profile->ready_paths && profile->ready_paths->nodes.count &&
      !(scopes && memchr(scopes, false, profile->scopes.count))) {
    *paths = *profile->ready_paths;
    *profile->ready_paths = (Paths){0};
    return true;
  }
  bool has_tree = unpack_edges(profile, paths) && unpack_nodes(profile, paths);
  if (has_tree) paths_find_extents(profile, paths);
  return (has_tree && add_up(profile, scopes, paths)) ||
         error_set(err, "this profile is corrupt (its call paths are malformed); record again");
}

bool paths_open_edges(const Profile *profile, Paths *paths) {
  *paths = (Paths){0};
  return profile_has_paths(profile) && unpack_edges(profile, paths);
}

void paths_free(Paths *paths) {
  VECTOR_FREE(&paths->edges);
  VECTOR_FREE(&paths->nodes);
  free(paths->instructions);
  free(paths->calls);
  paths->instructions = paths->calls = NULL;
}

uint64_t *paths_function_inclusive(const Profile *profile, const Paths *paths, const uint64_t *of_nodes,
                                   const uint64_t *own, const Corrections *corrections) {
  size_t count = profile->functions.count;
  uint64_t *costs = memory_zeroed(count, sizeof *costs), *as_guests = memory_zeroed(count, sizeof *as_guests);
  for (uint32_t i = 1; i < paths->nodes.count; i++) {
    const PathEdge *edge = paths_edge(paths, i);
    if (edge->callee != PROFILE_NONE && !paths->nodes.items[i].is_nested) costs[edge->callee] += of_nodes[i];
    if (paths->nodes.items[i].is_guests_call) as_guests[edge->caller] += of_nodes[i];
  }
  for (size_t i = 0; corrections && i < corrections->all.count; i++) {
    const Correction *correction = &corrections->all.items[i];
    const PathEdge *edge = &paths->edges.items[correction->edge];
    if (edge->callee != PROFILE_NONE) costs[edge->callee] += correction->inclusive;
    if (edge->caller != PROFILE_NONE) as_guests[edge->caller] += correction->of_guest;
  }
  for (size_t i = 0; i < count; i++)
    costs[i] = MAX(MIN(costs[i] ? costs[i] : own[i] + as_guests[i], of_nodes[0]), own[i]);
  free(as_guests);
  return costs;
}

uint32_t *paths_put_in_preorder(const Trie *trie, Paths *paths) {
  size_t count = trie->nodes.count;
  const TrieNode *nodes = trie->nodes.items;
  // First each node's number of descendants, then the index for its next child.
  uint32_t *next = memory_zeroed(count, sizeof *next), *indexes = memory_zeroed(count, sizeof *indexes);
  for (size_t i = count; --i;) next[nodes[i].parent] += next[i] + 1;
  VECTOR_RESERVE(&paths->nodes, count);
  paths->nodes.count = count;
  paths->nodes.items[0] = (PathNode){0};
  next[0] = 1;
  for (size_t i = 1; i < count; i++) {
    indexes[i] = next[nodes[i].parent];
    next[nodes[i].parent] += next[i] + 1;
    next[i] = indexes[i] + 1;
    paths->nodes.items[indexes[i]] = (PathNode){.parent = indexes[nodes[i].parent], .edge = nodes[i].label};
  }
  free(next);
  return indexes;
}

void paths_store_tree(Profile *profile, Paths *paths) {
  profile->paths.count = 0;
  VECTOR_PUSH(&profile->paths, (ProfilePaths){pack_edges(profile, paths), pack_nodes(profile, paths)});
  paths_find_extents(profile, paths);
}

void paths_store(Profile *profile, Paths *paths) {
  paths_store_tree(profile, paths);
  bool adds_up = add_up(profile, NULL, paths);
  assert(adds_up);
  (void)adds_up;
  paths_store_totals(profile, paths);
}

void paths_store_totals(Profile *profile, Paths *paths) {
  uint64_t *instructions = memory_resize(NULL, profile->functions.count, sizeof *instructions);
  for (size_t i = 0; i < profile->functions.count; i++) instructions[i] = profile->functions.items[i].instructions;
  VECTOR_EACH(function, &profile->functions) function->calls = 0;
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    uint32_t function = paths_edge(paths, node)->callee;
    if (function != PROFILE_NONE) profile->functions.items[function].calls += paths->calls[node];
  }
  Corrections corrections = corrections_open(profile, NULL, paths->edges.count);
  paths_sum_subtrees(paths, paths->instructions);
  uint64_t *inclusive = paths_function_inclusive(profile, paths, paths->instructions, instructions, &corrections);
  for (size_t i = 1; i < paths->nodes.count; i++)
    paths->instructions[paths->nodes.items[i].parent] -= paths->instructions[i];
  for (size_t i = 0; i < profile->functions.count; i++) profile->functions.items[i].inclusive = inclusive[i];
  corrections_free(&corrections);
  free(inclusive);
  free(instructions);
}
