// Each generation is folded whole into a trie of its own, and then shortened into another.
#include "import/paths/shortening.h"

#include <sys/param.h>

#include "base/search.h"

enum { MAX_ANCHORS = 4096, LEAST_ROOM = 1 << 20, FEWEST_FRAMES = 2 };
enum { RANK_BITS = 8, RANKS = 65 << RANK_BITS };

// Rises with the cost, and tells apart costs that differ by half a percent.
static size_t rank_of(uint64_t cost) {
  unsigned zeros = cost ? (unsigned)__builtin_clzll(cost) : 64;
  return cost ? (size_t)(64 - zeros) << RANK_BITS | (cost << zeros << 1) >> (64 - RANK_BITS) : 0;
}

// Makes the weights inclusive, and returns the least rank that at most `count` nodes reach, the root aside.
static size_t rank_for(WeighedPaths *paths, size_t count) {
  while (paths->weights.count < paths->trie.nodes.count) VECTOR_PUSH(&paths->weights, 0);
  uint64_t *weights = paths->weights.items;
  size_t *of_ranks = memory_zeroed(RANKS, sizeof *of_ranks), rank = RANKS;
  for (size_t node = paths->trie.nodes.count; --node;) {
    weights[paths->trie.nodes.items[node].parent] += weights[node];
    of_ranks[rank_of(weights[node])]++;
  }
  while (rank && of_ranks[rank - 1] <= count) count -= of_ranks[--rank];
  free(of_ranks);
  return rank;
}

void weighed_paths_prune(WeighedPaths *paths, size_t count) {
  size_t least = rank_for(paths, count);
  trie_close(&paths->trie);
  Trie kept = trie_new(count);
  uint64_t *weights = paths->weights.items;
  TrieNode *nodes = paths->trie.nodes.items;  // a label gives way to the node's new number
  for (size_t node = 1; node < paths->trie.nodes.count; node++) {
    if (rank_of(weights[node]) < least) continue;
    uint32_t parent = nodes[nodes[node].parent].label;
    nodes[node].label = trie_child(&kept, parent, nodes[node].label);
    weights[nodes[node].label] = weights[node];
    weights[parent] -= weights[node];
  }
  trie_free(&paths->trie);
  paths->trie = kept;
  paths->weights.count = kept.nodes.count;
}

Shortening shortening_new(Folding *folding, WeighedPaths *whole, size_t max_paths) {
  size_t count = whole->trie.nodes.count, least = rank_for(whole, MAX_ANCHORS);
  Shortening shortening = {folding,
                           &whole->trie,
                           count,
                           memory_zeroed(count, sizeof(bool)),
                           .room = MAX(max_paths / 2, LEAST_ROOM),
                           .correcting.profile = folding->functions->sources.profile};
  for (size_t node = 0; node < count; node++) shortening.is_anchor[node] = rank_of(whole->weights.items[node]) >= least;
  VECTOR_FREE(&whole->weights);
  return shortening;
}

void shortening_free(Shortening *shortening) {
  free(shortening->is_anchor);
  correcting_finish(&shortening->correcting);
  VECTOR_FREE(&shortening->fates);
}

// A node of the result, and the same in the generation's own shortened trie.
typedef struct {
  uint32_t in_result, in_brief;
} Twin;

typedef struct Fate {
  Twin at;
  uint32_t anchor, root;  // nodes of the whole trie
  uint32_t depth;
  bool is_whole;
} Fate;

static Twin extend(Shortening *shortening, Trie *brief, Twin from, uint32_t edge) {
  return (Twin){trie_child(shortening->result, from.in_result, edge), trie_child(brief, from.in_brief, edge)};
}

// The room is for paths of every length; far beyond it, the pairs of calls in the program are the only bound.
static Twin shorten(Shortening *shortening, Trie *brief, uint32_t node, uint32_t marker) {
  const Fate *fates = shortening->fates.items, *fate = &fates[node];
  size_t used = shortening->result->nodes.count - shortening->whole_count, count = 0;
  size_t frames = used < shortening->room / 2 ? SHORTENED_FRAMES
                  : used < shortening->room   ? SHORTENED_FRAMES / 2
                                              : FEWEST_FRAMES;
  uint32_t anchor = used < 2 * shortening->room ? fate->anchor : fate->root, edges[SHORTENED_FRAMES];
  for (; count < frames && node != anchor; node = shortening->in_hand.whole.nodes.items[node].parent)
    edges[count++] = shortening->in_hand.whole.nodes.items[node].label;
  Twin twin = extend(shortening, brief, fates[anchor].at, marker);
  while (count) twin = extend(shortening, brief, twin, edges[--count]);
  return twin;
}

static bool decide_fates(Shortening *shortening, Trie *brief) {
  const Trie *trie = &shortening->in_hand.whole;
  uint32_t marker = folding_marker(shortening->folding, EDGE_TRUNCATION);
  VECTOR_RESERVE(&shortening->fates, trie->nodes.count);
  Fate *fates = shortening->fates.items;
  bool any_is_short = false;
  fates[0] = (Fate){0};
  for (uint32_t node = 1; node < trie->nodes.count; node++) {
    uint32_t edge = trie->nodes.items[node].label;
    Fate *fate = &fates[node];
    if (!edge) {
      *fate = (Fate){{0, trie_add_root(brief)}, node, node, .is_whole = true};
      continue;
    }
    *fate = fates[trie->nodes.items[node].parent];
    uint32_t kept = fate->is_whole ? trie_find(shortening->result, fate->at.in_result, edge) : 0;
    bool is_kept = kept && kept < shortening->whole_count;
    if (is_kept || shortening->folding->paths.edges.items[edge].kind == EDGE_RECURSION) {
      fate->at = extend(shortening, brief, fate->at, edge);
      if (is_kept && (shortening->is_anchor[kept] || fate->depth + 1 == MAX_WHOLE_DEPTH)) fate->anchor = node;
      fate->depth++;
    } else {
      fate->is_whole = false;
      fate->at = shorten(shortening, brief, node, marker);
      any_is_short = true;
    }
  }
  return any_is_short;
}

static void correct(Shortening *shortening, const Gathering *gathering) {
  Shortened *generation = &shortening->in_hand;
  trie_close(&generation->brief);
  generation->in_brief = memory_resize(NULL, generation->whole.nodes.count, sizeof *generation->in_brief);
  for (size_t node = 0; node < generation->whole.nodes.count; node++)
    generation->in_brief[node] = shortening->fates.items[node].at.in_brief;
  VECTOR_EACH(root, &gathering->roots) VECTOR_PUSH(&generation->scopes, root->scope);
  correcting_add(&shortening->correcting, *generation, &shortening->folding->paths);
}

static void keep_charge(void *context, uint32_t scope, Count count) {
  (void)scope;
  VECTOR_PUSH(&((Shortening *)context)->in_hand.charges, count);
}

void shortening_gather(Shortening *shortening, Gathering *gathering, const Generation *generation, ChargeTaker *take,
                       void *context) {
  shortening->in_hand = (Shortened){.whole = trie_new(MIN(generation_cells(generation), RAW_MAX_CELLS))};
  shortening->folding->trie = &shortening->in_hand.whole;
  shortening->folding->max_depth = UINT32_MAX;
  gathering->keeps_scopes_apart = true;
  gather(gathering, generation, keep_charge, shortening);
  trie_close(&shortening->in_hand.whole);

  shortening->in_hand.brief = trie_new(shortening->in_hand.whole.nodes.count);
  bool any_is_short = decide_fates(shortening, &shortening->in_hand.brief);
  const Fate *fates = shortening->fates.items;
  VECTOR_EACH(charge, &shortening->in_hand.charges) {
    const Fate *fate = &fates[charge->index];
    const ScopeRoot *roots = gathering->roots.items;
    uint32_t scope = roots[SEARCH(i, 0, gathering->roots.count, roots[i].node < fate->root)].scope;
    if (!fate->is_whole) shortening->shortened_instructions += charge->count;
    take(context, scope, (Count){fate->at.in_result, charge->count, charge->taken});
  }
  VECTOR_EACH(cell, &gathering->in_hand.cells) cell->place.frame.node = fates[cell->place.frame.node].at.in_result;
  if (any_is_short)
    correct(shortening, gathering);
  else
    shortened_free(&shortening->in_hand);
}
