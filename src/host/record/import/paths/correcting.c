// What a generation's two tries say of each call differs by the correction that makes the figures exact again.
#include "import/paths/correcting.h"

#include "profile/corrections.h"

enum { MANY_NODES = 10000 };

void shortened_free(Shortened *shortened) {
  trie_free(&shortened->whole);
  trie_free(&shortened->brief);
  free(shortened->in_brief);
  VECTOR_FREE(&shortened->charges);
  VECTOR_FREE(&shortened->scopes);
}

// The caller frees the result, but for the edges.
static Paths paths_of(const Correcting *correcting, bool is_brief) {
  const Shortened *generation = &correcting->in_hand;
  Paths paths = {.edges = correcting->paths.edges};
  uint32_t *indexes = paths_put_in_preorder(is_brief ? &generation->brief : &generation->whole, &paths);
  paths_find_extents(correcting->profile, &paths);
  paths.instructions = memory_zeroed(paths.nodes.count, sizeof(uint64_t));
  paths.calls = memory_zeroed(paths.nodes.count, sizeof(uint64_t));
  VECTOR_EACH(charge, &generation->charges) {
    uint32_t node = indexes[is_brief ? generation->in_brief[charge->index] : charge->index];
    paths.instructions[node] += charge->count;
    paths.calls[node] += charge->taken;
  }
  free(indexes);
  return paths;
}

static void add_subtree(Corrections *corrections, const Paths *paths, uint32_t root, uint64_t sign, uint32_t *outers) {
  uint32_t end = paths->nodes.items[root].end;
  uint64_t *below = memory_zeroed(end - root, sizeof *below);
  for (uint32_t index = end; --index > root;) {
    const PathNode *node = &paths->nodes.items[index];
    uint64_t own = paths->instructions[index], inclusive = own + below[index - root], calls = paths->calls[index];
    below[node->parent - root] += inclusive;
    uint32_t outer = paths->nodes.items[node->parent].edge, caller = paths->edges.items[outer].callee;
    if (caller != PROFILE_NONE && !outers[caller]) outers[caller] = outer;
    if (caller != PROFILE_NONE) outer = outers[caller];
    Correction figures = {outer, node->edge, calls, .of_guest = node->is_guests_call ? inclusive : 0};
    figures.nested_calls = node->is_nested ? calls : 0;
    figures.instructions = node->is_nested ? 0 : own;
    figures.inclusive = node->is_nested ? 0 : inclusive;
    corrections_add(corrections, figures, sign);
  }
  free(below);
}

static void correct(void *argument) {
  Correcting *correcting = argument;
  Paths both[] = {paths_of(correcting, false), paths_of(correcting, true)};
  uint32_t roots[] = {1, 1};
  VECTOR_EACH(scope, &correcting->in_hand.scopes) {
    Corrections corrections = {0};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
      add_subtree(&corrections, &both[i], roots[i], i ? UINT64_MAX : 1, correcting->outers);
      roots[i] = both[i].nodes.items[roots[i]].end;
    }
    corrections_store(correcting->profile, *scope, &corrections);
    corrections_free(&corrections);
  }
  for (size_t i = 0; i < COUNT_OF(both); i++) {
    both[i].edges.items = NULL;
    paths_free(&both[i]);
  }
  shortened_free(&correcting->in_hand);
}

void correcting_add(Correcting *correcting, Shortened generation, const Paths *paths) {
  if (correcting->outers)
    job_finish(&correcting->job);
  else
    correcting->outers = memory_zeroed(correcting->profile->functions.count + 1, sizeof *correcting->outers);
  for (size_t i = correcting->paths.edges.count; i < paths->edges.count; i++)
    VECTOR_PUSH(&correcting->paths.edges, paths->edges.items[i]);
  correcting->in_hand = generation;
  job_start(&correcting->job, correct, correcting, generation.whole.nodes.count >= MANY_NODES);
}

void correcting_finish(Correcting *correcting) {
  if (correcting->outers) job_finish(&correcting->job);
  free(correcting->outers);
  paths_free(&correcting->paths);
}
