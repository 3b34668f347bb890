// One pass merges the generations into a trie, and sets each scope's counts aside on disk. If the paths turn out to be
// too many, that pass only finds the costliest, and a second one shortens the rest.
#include "import/paths/call_paths.h"

#include <sys/param.h>

#include "base/job.h"
#include "import/malloc_tuning.h"
#include "import/paths/agreement.h"
#include "import/paths/shortening.h"
#include "profile/sums.h"

enum { MAX_EXPECTED_PATHS = 4 << 20, MANY_PATHS = 10000, VERY_MANY_PATHS = 1 << 19 };

// What a scope counted, by node of the trie. Indexes may repeat.
typedef struct {
  CountWriter latest;
  VECTOR(Packed) earlier;
} Charges;

struct Merger {
  Profile *profile;
  Trees *trees;
  Folding folding;
  size_t max_paths;
  WeighedPaths paths;
  bool is_overfull;
  VECTOR(Charges) charges;   // by scope
  VECTOR(uint32_t) charged;  // the scopes whose latest are not empty
  uint32_t *indexes;         // of the trie's nodes, in preorder

  Guesses guesses;
  Gathering gathering;  // on those
  Job job;
};

static void take_charge(void *context, uint32_t scope, Count count) {
  Merger *merger = context;
  while (merger->charges.count <= scope) VECTOR_PUSH(&merger->charges, (Charges){0});
  CountWriter *latest = &merger->charges.items[scope].latest;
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
    Charges *charges = &merger->charges.items[*scope];
    VECTOR_PUSH(&charges->earlier, counts_spill(&charges->latest, &merger->trees->merged));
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
  NodePlace *places = memory_resize(NULL, gathering->in_hand.cells.count, sizeof *places), *next = places;
  VECTOR_EACH(cell, &gathering->in_hand.cells) {
    *next++ = (NodePlace){cell->scope == GATHER_NO_SCOPE ? PROFILE_NONE : cell->scope, cell->place.frame.node,
                          cell->is_folded};
  }
  generation->places = spill_add(&merger->trees->merged, places, gathering->in_hand.cells.count * sizeof *places);
  free(places);
}

// Hands a scope's charges to `take`, and forgets them.
static inline void replay_charges(Merger *merger, uint32_t scope, ChargeTaker *take, void *context) {
  if (scope >= merger->charges.count) return;
  Charges *charges = &merger->charges.items[scope];
  VECTOR_EACH(part, &charges->earlier) {
    for (CountReader reader = counts_read(*part); counts_next(&reader);) take(context, scope, reader.count);
    spill_done_with(&merger->trees->merged, *part);
  }
  VECTOR_FREE(&charges->earlier);
}

// What is left had no tree, or one that was lost.
static void charge_the_rest(Merger *merger, const Gathering *gathering) {
  for (uint32_t scope = 0; scope < merger->profile->scopes.count; scope++) {
    if (!gathering->scopes.items[scope].left) continue;
    uint32_t unknown = trie_child(&merger->paths.trie, 0, folding_marker(&merger->folding, EDGE_START));
    take_charge(merger, scope, (Count){unknown, gathering->scopes.items[scope].left, 0});
  }
  set_charges_aside(merger);
}

// Guessed scopes have not given their running nodes anything yet.
static void weigh_running_nodes(Merger *merger) {
  VECTOR_EACH(scope, &merger->gathering.scopes) {
    if (scope->running) weigh_charge(merger, 0, (Count){scope->running - 1, scope->running_instructions, 0});
    scope->running = 0;
  }
}

static void merge_generation(Merger *merger, Gathering *gathering, Generation *generation) {
  gather(gathering, generation, merger->is_overfull ? weigh_charge : take_charge, merger);
  set_charges_aside(merger);
  bool has_too_many = merger->paths.trie.nodes.count - 1 > merger->max_paths;
  if (!merger->is_overfull && (has_too_many || merger->folding.was_too_deep)) {
    for (uint32_t scope = 0; scope < merger->charges.count; scope++)
      replay_charges(merger, scope, weigh_charge, merger);
    reading_free(&gathering->ahead);
    merger->is_overfull = true;
  }
  if (has_too_many) {
    weigh_running_nodes(merger);
    weighed_paths_prune(&merger->paths, merger->max_paths / 2);
  }
  if (!merger->is_overfull) keep_places(merger, gathering, generation);
}

static void merge_whole(Merger *merger, const Ledger *ledger) {
  Gathering gathering = gathering_new(merger->trees, &merger->folding, ledger);
  VECTOR_EACH(generation, &merger->trees->all) merge_generation(merger, &gathering, generation);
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
  Paths *paths;
} Restating;

static void add_to_totals(void *context, uint32_t scope, Count count) {
  (void)scope;
  const Restating *restating = context;
  restating->paths->instructions[restating->indexes[count.index]] += count.count;
  restating->paths->calls[restating->indexes[count.index]] += count.taken;
}

static void restate_charge(void *context, uint32_t scope, Count count) {
  Restating *restating = context;
  add_to_totals(context, scope, count);
  count.index = restating->indexes[count.index];
  sums_add(&restating->sums, count);
}

static uint32_t largest_scope(const Merger *merger) {
  size_t largest = 0, most = 0;
  for (size_t scope = 0; scope < merger->charges.count; scope++) {
    size_t bytes = 0;
    VECTOR_EACH(part, &merger->charges.items[scope].earlier) bytes += part->size;
    if (bytes > most) largest = scope;
    most = MAX(most, bytes);
  }
  return (uint32_t)largest;
}

static void give_counts(Merger *merger, uint32_t scope, CountWriter *writer) {
  const uint32_t *indexes = merger->trees->profile_scopes;
  merger->profile->scopes.items[indexes ? indexes[scope] : scope].paths = counts_spill(writer, &merger->profile->spill);
}

// The largest scope comes first, so the totals can serve as its sums, which then touch little memory.
static void pack_scopes(Merger *merger) {
  Paths *paths = &merger->folding.paths;
  paths->instructions = memory_zeroed(paths->nodes.count, sizeof(uint64_t));
  paths->calls = memory_zeroed(paths->nodes.count, sizeof(uint64_t));
  if (!merger->profile->scopes.count) return;
  Restating restating = {sums_new(paths->nodes.count), merger->indexes, paths};
  uint32_t largest = largest_scope(merger);
  replay_charges(merger, largest, add_to_totals, &restating);
  for (uint32_t node = 1; node < paths->nodes.count; node++)
    if (paths->instructions[node] | paths->calls[node])
      counts_append(&restating.sums.writer, (Count){node, paths->instructions[node], paths->calls[node]});
  give_counts(merger, largest, &restating.sums.writer);
  for (uint32_t scope = 0; scope < merger->profile->scopes.count; scope++) {
    if (scope == largest) continue;
    replay_charges(merger, scope, restate_charge, &restating);
    sums_pack(&restating.sums);
    give_counts(merger, scope, &restating.sums.writer);
  }
  sums_free(&restating.sums);
}

// Threads and processes mostly take the same paths, so the largest tree says best how many there will be.
static size_t expected_paths(const Trees *trees) {
  size_t most = 0;
  VECTOR_EACH(generation, &trees->all)
  most = MAX(most, generation->of.first_number + generation_cells(generation));
  return MIN(most, MAX_EXPECTED_PATHS);
}

static Merger *merger_new(Trees *trees, Functions *functions) {
  const RawHeader *header = raw_reader_header(trees->reader);
  Merger *merger = memory_zeroed(1, sizeof *merger);
  *merger = (Merger){functions->sources.profile, trees, folding_new(trees, functions),
                     header->max_paths ? MIN(header->max_paths, RAW_MAX_PATHS) : RAW_DEFAULT_MAX_PATHS,
                     .paths.trie = trie_new(0)};
  merger->folding.trie = &merger->paths.trie;
  merger->folding.max_depth = MAX_WHOLE_DEPTH;
  return merger;
}

static void expect_paths(Merger *merger) {
  trie_reserve(&merger->paths.trie, MIN(expected_paths(merger->trees), merger->max_paths));
}

Merger *call_paths_new(Trees *trees, Functions *functions) {
  const RawHeader *header = raw_reader_header(trees->reader);
  if (header->plan.flat || header->plan.probe || header->plan.bench || header->triggers.count) return NULL;
  if (header->plan.script_frames) return NULL;  // those are folded by their names
  Merger *merger = merger_new(trees, functions);
  merger->guesses.spaces = trees->spaces;
  merger->folding.guesses = &merger->guesses;
  merger->gathering = gathering_new(trees, &merger->folding, NULL);
  return merger;
}

void call_paths_free(Merger *merger) {
  if (!merger) return;
  VECTOR_EACH(charges, &merger->charges) {
    VECTOR_FREE(&charges->latest.packer);
    VECTOR_FREE(&charges->earlier);
  }
  VECTOR_FREE(&merger->charges);
  VECTOR_FREE(&merger->charged);
  trie_free(&merger->paths.trie);
  free(merger->indexes);
  gathering_free(&merger->gathering);
  guesses_free(&merger->guesses);
  folding_free(&merger->folding);
  free(merger);
}

void call_paths_merge_early(Merger *merger, Generation *generation) {
  if (!merger || merger->guesses.has_failed) return;
  if (!merger->guesses.is_beside) expect_paths(merger);
  merge_generation(merger, &merger->gathering, generation);
  generation->is_merged = true;
  merger->guesses.has_failed |= merger->gathering.in_hand.reader.has_stopped;
  if (merger->gathering.in_hand.cells.count < VERY_MANY_PATHS) return;
  VECTOR_FREE(&merger->gathering.in_hand.cells);  // the next generation is read ahead into memory of its own
  malloc_tuning_give_back();
}

// Pruning renumbers the nodes.
static bool may_place_ahead(const Merger *merger) {
  return merger && !merger->guesses.has_failed && !merger->is_overfull;
}

bool call_paths_copy_ahead(Merger *merger, const Generation *generation) {
  return may_place_ahead(merger) && gather_copy_ahead(&merger->gathering, generation);
}

bool call_paths_place_ahead(Merger *merger, const Generation *generation) {
  if (!may_place_ahead(merger) || generation->records.count || generation->is_merged) return false;
  expect_paths(merger);
  gather_ahead(&merger->gathering, generation);
  merger->guesses.has_failed |= merger->gathering.ahead.reader.has_stopped;
  return merger->gathering.ahead.reader.batch.count == TREE_MOST_CELLS_AHEAD;
}

size_t call_paths_count(const Merger *merger) { return merger ? merger->paths.trie.nodes.count : 0; }

static void put_in_preorder(Merger *merger) {
  trie_close(&merger->paths.trie);
  if (merger->paths.trie.nodes.count >= VERY_MANY_PATHS) malloc_tuning_give_back();
  merger->indexes = paths_put_in_preorder(&merger->paths.trie, &merger->folding.paths);
  trie_free(&merger->paths.trie);
}

static void merge_the_rest(void *argument) {
  Merger *merger = argument;
  if (!merger->guesses.has_failed) expect_paths(merger);
  VECTOR_EACH(generation, &merger->trees->all) {
    if (!generation->is_merged) call_paths_merge_early(merger, generation);
  }
  reading_free(&merger->gathering.in_hand);
  if (!merger->guesses.has_failed && !merger->is_overfull) put_in_preorder(merger);
}

void call_paths_merge_beside(Merger *merger) {
  if (!merger) return;
  guesses_go_beside(&merger->guesses);
  job_start(&merger->job, merge_the_rest, merger, !merger->guesses.has_failed);
}

static bool confirm(Merger *merger, const Ledger *ledger) {
  job_finish(&merger->job);
  uint32_t *functions = guesses_confirm(&merger->guesses, merger->folding.functions);
  if (!functions) return false;
  folding_rename(&merger->folding, functions);
  free(functions);
  if (merger->is_overfull) {
    weigh_running_nodes(merger);
    folding_resume(&merger->folding);
    return true;
  }
  merger->trees->profile_scopes = gathering_confirm(&merger->gathering, ledger, take_charge, merger);
  set_charges_aside(merger);
  return merger->trees->profile_scopes;
}

static void store_tree(void *argument) {
  Merger *merger = argument;
  paths_store_tree(merger->profile, &merger->folding.paths);
}

Paths call_paths_export(Merger *early, Trees *trees, const Ledger *ledger, Functions *functions, Warnings *warnings) {
  Merger *merger = early;
  if (!early || !confirm(early, ledger)) {
    call_paths_free(early);
    if (raw_reader_header(trees->reader)->plan.flat) return (Paths){0};
    merger = merger_new(trees, functions);
    expect_paths(merger);
    merge_whole(merger, ledger);
  }
  if (merger->is_overfull) merge_shortened(merger, ledger, warnings);
  if (!merger->indexes) put_in_preorder(merger);
  Job job;
  job_start(&job, store_tree, merger, merger->folding.paths.nodes.count >= MANY_PATHS);
  pack_scopes(merger);
  job_finish(&job);
  paths_store_totals(merger->profile, &merger->folding.paths);
  agreement_check(&merger->folding, warnings);
  if (needs_places(trees)) {
    trees->profile_nodes = merger->indexes;
    merger->indexes = NULL;
  }
  Paths paths = merger->folding.paths;
  merger->folding.paths = (Paths){0};
  call_paths_free(merger);
  return paths;
}
