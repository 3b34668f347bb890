// One pass merges the generations into a trie, and sets each scope's counts aside on disk. If the paths turn out to be
// too many, that pass only finds the costliest, and a second one shortens the rest.
#include "import/paths/call_paths.h"

#include <sys/param.h>

#include "import/paths/agreement.h"
#include "import/paths/shortening.h"
#include "profile/sums.h"

enum { MAX_EXPECTED_PATHS = 4 << 20, PACKED_CELL_BYTES = 7 };

// What a scope counted, by node of the trie. Indexes may repeat.
typedef struct {
  CountWriter latest;
  VECTOR(Packed) earlier;
} Charges;

typedef struct {
  Profile *profile;
  Trees *trees;
  Folding folding;
  size_t max_paths;
  WeighedPaths paths;
  bool is_overfull;
  Charges *charges;          // by scope
  VECTOR(uint32_t) charged;  // the scopes whose latest are not empty
} Merger;

static void take_charge(void *context, uint32_t scope, Count count) {
  Merger *merger = context;
  CountWriter *latest = &merger->charges[scope].latest;
  if (!latest->packer.count) VECTOR_PUSH(&merger->charged, scope);
  counts_append(latest, count);
}

static void weigh_charge(void *context, uint32_t scope, Count count) {
  Merger *merger = context;
  while (merger->paths.weights.count <= count.index) VECTOR_PUSH(&merger->paths.weights, 0);
  merger->paths.weights.items[count.index] += count.count;
  (void)scope;
}

static void set_charges_aside(Merger *merger) {
  VECTOR_EACH(scope, &merger->charged) {
    Charges *charges = &merger->charges[*scope];
    VECTOR_PUSH(&charges->earlier, counts_spill(&charges->latest, merger->trees->spill));
    VECTOR_FREE(&charges->latest.packer);
  }
  merger->charged.count = 0;
}

// Whether other records name nodes.
static bool needs_places(const Trees *trees) {
  const RecordingPlan *plan = &raw_reader_header(trees->reader)->plan;
  return plan->is_timed || plan->per_path || plan->heap || plan->has_tools || plan->data || plan->cycles;
}

static void keep_places(Merger *merger, const Gathering *gathering, Generation *generation) {
  if (!needs_places(merger->trees)) return;
  NodePlace *places = memory_resize(NULL, gathering->cells.count, sizeof *places), *next = places;
  VECTOR_EACH(cell, &gathering->cells) {
    *next++ =
        (NodePlace){cell->scope == GATHER_NO_SCOPE ? PROFILE_NONE : cell->scope, cell->frame.node, cell->is_folded};
  }
  generation->places = spill_add(merger->trees->spill, places, gathering->cells.count * sizeof *places);
  free(places);
}

// Hands a scope's charges to `take`, and forgets them.
static inline void replay_charges(Merger *merger, uint32_t scope, ChargeTaker *take, void *context) {
  Charges *charges = &merger->charges[scope];
  VECTOR_EACH(part, &charges->earlier) {
    for (CountReader reader = counts_read(*part); counts_next(&reader);) take(context, scope, reader.count);
    spill_done_with(merger->trees->spill, *part);
  }
  VECTOR_FREE(&charges->earlier);
}

// What is left had no tree, or one that was lost.
static void charge_the_rest(Merger *merger, const Gathering *gathering) {
  for (uint32_t scope = 0; scope < merger->profile->scopes.count; scope++) {
    if (!gathering->left[scope]) continue;
    uint32_t unknown = trie_child(&merger->paths.trie, 0, folding_marker(&merger->folding, EDGE_START));
    take_charge(merger, scope, (Count){unknown, gathering->left[scope], 0});
  }
  set_charges_aside(merger);
}

static void merge_whole(Merger *merger, const Ledger *ledger) {
  Gathering gathering = gathering_new(merger->trees, &merger->folding, ledger);
  merger->folding.trie = &merger->paths.trie;
  merger->folding.max_depth = MAX_WHOLE_DEPTH;
  VECTOR_EACH(generation, &merger->trees->all) {
    gather(&gathering, generation, merger->is_overfull ? weigh_charge : take_charge, merger);
    set_charges_aside(merger);
    bool has_too_many = merger->paths.trie.nodes.count - 1 > merger->max_paths;
    if (!merger->is_overfull && (has_too_many || merger->folding.was_too_deep)) {
      for (uint32_t scope = 0; scope < merger->profile->scopes.count; scope++)
        replay_charges(merger, scope, weigh_charge, merger);
      merger->is_overfull = true;
    }
    if (has_too_many) weighed_paths_prune(&merger->paths, merger->max_paths / 2);
    if (!merger->is_overfull) keep_places(merger, &gathering, generation);
  }
  if (!merger->is_overfull) charge_the_rest(merger, &gathering);
  gathering_free(&gathering);
}

static void warn_of_shortening(const Merger *merger, uint64_t instructions, Warnings *warnings) {
  double share = 100.0 * (double)instructions / (double)MAX(merger->profile->run.instructions, 1);
  char *cause = merger->folding.was_too_deep ? memory_format("call paths are over %d deep", MAX_WHOLE_DEPTH)
                                             : memory_format("the run has more than %zu call paths", merger->max_paths);
  char *text = memory_format(
      "%s, so %s%.1f%% of the instructions are on paths that are shortened under [truncated]; the calls and inclusive "
      "instructions of functions and call sites stay exact",
      cause, share < 0.1 ? "less than " : "", MAX(share, 0.1));
  warnings_add(warnings, text);
  free(text);
  free(cause);
}

static void merge_shortened(Merger *merger, const Ledger *ledger, Warnings *warnings) {
  Gathering gathering = gathering_new(merger->trees, &merger->folding, ledger);
  Shortening shortening = shortening_new(&merger->folding, &merger->paths, merger->max_paths);
  VECTOR_EACH(generation, &merger->trees->all) {
    shortening_gather(&shortening, &gathering, generation, take_charge, merger);
    set_charges_aside(merger);
    keep_places(merger, &gathering, generation);
  }
  charge_the_rest(merger, &gathering);
  warn_of_shortening(merger, shortening.shortened_instructions, warnings);
  shortening_free(&shortening);
  gathering_free(&gathering);
}

typedef struct {
  Sums sums;
  const uint32_t *indexes;
} Restating;

static void restate_charge(void *context, uint32_t scope, Count count) {
  (void)scope;
  Restating *restating = context;
  count.index = restating->indexes[count.index];
  sums_add(&restating->sums, count);
}

static void pack_scopes(Merger *merger, const uint32_t *indexes) {
  Profile *profile = merger->profile;
  Restating restating = {sums_new(merger->folding.paths.nodes.count), indexes};
  for (uint32_t scope = 0; scope < profile->scopes.count; scope++) {
    replay_charges(merger, scope, restate_charge, &restating);
    sums_pack(&restating.sums);
    profile->scopes.items[scope].paths = counts_spill(&restating.sums.writer, &profile->spill);
  }
  sums_free(&restating.sums);
}

// Threads and processes mostly take the same paths, so the largest tree says best how many there will be.
static size_t expected_paths(const Trees *trees) {
  size_t most = 0;
  VECTOR_EACH(generation, &trees->all) {
    size_t bytes = generation->copy.size;
    VECTOR_EACH(part, &generation->records) bytes += part->count;
    most = MAX(most, generation->of.first_number + bytes / PACKED_CELL_BYTES);
  }
  return MIN(most, MAX_EXPECTED_PATHS);
}

void call_paths_export(Trees *trees, const Ledger *ledger, Functions *functions, Warnings *warnings) {
  const RawHeader *header = raw_reader_header(trees->reader);
  if (header->plan.flat) return;
  Profile *profile = functions->sources.profile;
  size_t max_paths = header->max_paths ? MIN(header->max_paths, RAW_MAX_PATHS) : RAW_DEFAULT_MAX_PATHS;
  Merger merger = {profile,
                   trees,
                   folding_new(trees, functions),
                   max_paths,
                   {.trie = trie_new(MIN(expected_paths(trees), max_paths))},
                   .charges = memory_zeroed(profile->scopes.count, sizeof(Charges))};
  merge_whole(&merger, ledger);
  if (merger.is_overfull) merge_shortened(&merger, ledger, warnings);

  Paths *paths = &merger.folding.paths;
  trie_close(&merger.paths.trie);
  trees->profile_nodes = paths_put_in_preorder(&merger.paths.trie, paths);
  trie_free(&merger.paths.trie);
  pack_scopes(&merger, trees->profile_nodes);
  if (!needs_places(trees)) {
    free(trees->profile_nodes);
    trees->profile_nodes = NULL;
  }
  paths_store(profile, paths);
  agreement_check(&merger.folding, warnings);
  free(merger.charges);
  VECTOR_FREE(&merger.charged);
  folding_free(&merger.folding);
}
