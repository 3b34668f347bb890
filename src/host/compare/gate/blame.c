// Splits a cost among the functions that have it as their own, and takes the lines from those that grew most.
#include "compare/gate/blame.h"

#include <sys/param.h>

#include "compare/diff/cost_paths.h"
#include "compare/gate/own_caller.h"

enum { MAX_WALKS = 200 };

// The part of a suspect's cost that is one function's own.
typedef struct {
  uint32_t function;  // a pair
  uint64_t values[SIDE_COUNT];
} Share;

typedef VECTOR(Share) Shares;

// The few best of many, the best first.
typedef struct {
  size_t count;
  struct {
    const void *item;
    int64_t score;
  } places[BLAME_MAX_ROWS + 1];
} Podium;

static void podium_offer(Podium *podium, const void *item, int64_t score) {
  if (score <= 0) return;
  for (size_t i = 0; i < podium->count; i++)
    if (podium->places[i].item == item) return;
  size_t place = podium->count;
  for (; place && podium->places[place - 1].score < score; place--) podium->places[place] = podium->places[place - 1];
  podium->places[place].item = item;
  podium->places[place].score = score;
  podium->count = MIN(podium->count + 1, BLAME_MAX_ROWS);
}

// These add one side's shares to an array that is indexed by the side's functions.
static void add_beneath(const RunCosts *run, CostLevel level, uint32_t item, CostKind own, uint64_t *shares) {
  const PathNode *nodes = run->paths.nodes.items;
  uint64_t *by_node = cost_paths_by_node(run, own);
  for (uint32_t node = 1, end = 0; node < run->paths.nodes.count; node++) {
    if (node >= end && cost_paths_item(run, node, level) == item) end = nodes[node].end;
    uint32_t owner = node < end ? cost_paths_item(run, cost_paths_owner(run, node, own), LEVEL_FUNCTION) : PROFILE_NONE;
    if (owner != PROFILE_NONE) shares[owner] += by_node[node];
  }
  free(by_node);
}

static void add_in_region(const RunCosts *run, uint32_t region, CostKind own, uint64_t *shares) {
  const Profile *profile = run->profile;
  bool *scopes = memory_zeroed(profile->scopes.count, sizeof *scopes);
  for (size_t i = 0; i < profile->scopes.count; i++)
    scopes[i] = run->scopes[i] && run->region_of[profile->scopes.items[i].region] == region;
  RunCosts inside;
  if (costs_make(profile, &(Filter){.scopes = scopes}, &inside, &(Error){0}))
    for (size_t i = 0; i < inside.items[LEVEL_FUNCTION].count; i++)
      shares[i] = inside.items[LEVEL_FUNCTION].items[i].values[own];
  costs_free(&inside);
  free(scopes);
}

static bool needs_profile(Suspect suspect) {
  return suspect.level == LEVEL_REGION || (suspect.level != LEVEL_RUN && cost_is_inclusive(suspect.kind));
}

// Returns false if only a profile could tell, and the side has none.
static bool add_side(const Comparison *comparison, Side side, Suspect suspect, Share *by_pair) {
  const RunCosts *run = comparison->runs[side];
  if (!suspect.pair->of[side]) return true;
  if (needs_profile(suspect) && !run->profile) return false;
  const CostItems *functions = &run->items[LEVEL_FUNCTION];
  uint32_t item = (uint32_t)(suspect.pair->of[side] - run->items[suspect.level].items);
  CostKind own = cost_own_kind(suspect.kind);
  uint64_t *shares = memory_zeroed(functions->count, sizeof *shares);
  if (suspect.level == LEVEL_REGION)
    add_in_region(run, item, own, shares);
  else if (needs_profile(suspect))
    add_beneath(run, suspect.level, item, own, shares);
  for (size_t i = 0; i < functions->count; i++) {
    if (!needs_profile(suspect) && (suspect.level == LEVEL_RUN || functions->items[i].module == item))
      shares[i] = functions->items[i].values[own];
    by_pair[comparison->pair_of[side][LEVEL_FUNCTION][i]].values[side] = shares[i];
  }
  free(shares);
  return true;
}

// A baseline cannot say what a function cost within the suspect, so those that are within it count with their totals.
static Shares walk_runs(const Comparison *comparison, Suspect suspect) {
  const CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  Shares shares = {memory_zeroed(pairs->count, sizeof(Share)), 0, pairs->count};
  bool has_old = add_side(comparison, SIDE_OLD, suspect, shares.items),
       has_new = add_side(comparison, SIDE_NEW, suspect, shares.items);
  for (uint32_t i = 0; i < pairs->count; i++) {
    Share share = shares.items[i];
    if (!pairs->items[i].is_chosen || (!share.values[SIDE_OLD] && !share.values[SIDE_NEW] && (has_old || has_new)))
      continue;
    for (Side side = 0; !(has_old && has_new) && side < SIDE_COUNT; side++)
      share.values[side] = pair_value(&pairs->items[i], side, cost_own_kind(suspect.kind));
    share.function = i;
    shares.items[shares.count++] = share;
  }
  return shares;
}

static Shares own_share(const Comparison *comparison, Suspect suspect) {
  Shares shares = {0};
  VECTOR_PUSH(&shares, (Share){(uint32_t)(suspect.pair - comparison->pairs[LEVEL_FUNCTION].items),
                               {pair_value(suspect.pair, SIDE_OLD, suspect.kind),
                                pair_value(suspect.pair, SIDE_NEW, suspect.kind)}});
  return shares;
}

static int64_t score_of(Suspect suspect, uint64_t old, uint64_t new) {
  return (int64_t)(suspect.has_fallen ? old - new : new - old);
}

static int compare_changes(const void *left_item, const void *right_item) {
  const LineChange *left = left_item, *right = right_item;
  return (left->function > right->function) - (left->function < right->function);
}

static void index_lines(Blamer *blamer, CostKind own) {
  if (blamer->first_lines[own]) return;
  const CostPairs *pairs = &blamer->comparison->pairs[LEVEL_FUNCTION];
  LineChanges *lines = &blamer->lines[own];
  *lines = line_changes_find(blamer->comparison, own, true);
  VECTOR_SORT(lines, compare_changes);
  size_t *firsts = blamer->first_lines[own] = memory_zeroed(pairs->count + 1, sizeof *firsts);
  VECTOR_EACH(line, lines) firsts[line->function - pairs->items + 1]++;
  for (size_t i = 0; i < pairs->count; i++) firsts[i + 1] += firsts[i];
}

// What grew most, and what costs most for when nothing did.
typedef struct {
  Podium grown, costly;
} Contest;

static const Podium *winners(const Contest *contest) {
  return contest->grown.count ? &contest->grown : &contest->costly;
}

// Offers all a function's lines, or only one. A line whose old cost is not known cannot have grown by more than `most`,
// roughly.
static void offer_lines(const Blamer *blamer, Suspect suspect, uint32_t function, const CostLine *only, int64_t most,
                        Contest *contest) {
  CostKind own = cost_own_kind(suspect.kind);
  for (size_t i = blamer->first_lines[own][function]; i < blamer->first_lines[own][function + 1]; i++) {
    const LineChange *change = &blamer->lines[own].items[i];
    const CostLine *line = change->of[change->of[SIDE_NEW] != NULL];
    if (!line->file || (only && (line->file != only->file || line->line != only->line))) continue;
    uint64_t new = line_change_value(change, SIDE_NEW);
    int64_t score = score_of(suspect, line_change_value(change, SIDE_OLD), new);
    podium_offer(&contest->grown, change, change->is_old_unknown ? MIN(score, most) : score);
    podium_offer(&contest->costly, change, (int64_t) new);
  }
}

static uint32_t function_at(const Podium *functions, size_t place) {
  return ((const Share *)functions->places[place].item)->function;
}

// The line of a call is in the caller.
static void offer_call_sites(const Blamer *blamer, Suspect suspect, const Podium *functions, Contest *contest) {
  const RunCosts *run = blamer->comparison->runs[SIDE_NEW];
  VECTOR_EACH(edge, &run->paths.edges) {
    for (size_t i = 0; edge->caller != PROFILE_NONE && edge->callee != PROFILE_NONE && i < functions->count; i++) {
      if (function_at(functions, i) != run->function_of[edge->callee]) continue;
      ProfileLine site = cost_paths_site(run, edge);
      CostLine only = {.line = site.line, .file = profile_file_path(run->profile, site.file)};
      offer_lines(blamer, suspect, run->function_of[edge->caller], &only, functions->places[i].score, contest);
    }
  }
}

// The system's lines are of little use, so they come up only if no others grew.
static void offer_bodies(const Blamer *blamer, Suspect suspect, const Podium *functions, Contest *contest) {
  const CostPair *pairs = blamer->comparison->pairs[LEVEL_FUNCTION].items;
  for (int is_system = 0; is_system <= 1 && !contest->grown.count; is_system++)
    for (size_t i = 0; i < functions->count; i++)
      if (pair_item(&pairs[function_at(functions, i)])->is_system == is_system)
        offer_lines(blamer, suspect, function_at(functions, i), NULL, functions->places[i].score, contest);
}

// Moves the table's last rows into a list.
static List *take_rows(Table *table, size_t count, bool knows_old) {
  List *list = arena_allocate(&table->arena, sizeof *list + count * sizeof(Row *));
  table->rows.count -= count;
  for (; list->count < count; list->count++) {
    list->rows[list->count] = table->rows.items[table->rows.count + list->count];
    if (!knows_old) diff_forget_old(list->rows[list->count]);
  }
  return list;
}

static List *list_functions(Blamer *blamer, CostKind own, const Podium *functions, Table *table) {
  const Comparison *comparison = blamer->comparison;
  for (size_t i = 0; i < functions->count; i++) {
    const Share *share = functions->places[i].item;
    const CostPair *pair = &comparison->pairs[LEVEL_FUNCTION].items[share->function];
    Row *row = diff_add_pair(table, comparison, LEVEL_FUNCTION, pair, own);
    diff_set_values(row, share->values[SIDE_OLD], share->values[SIDE_NEW]);
    if (!pair_item(pair)->is_own && blamer->searches++ < MAX_WALKS)
      row_set_text(row, DIFF_CALLED_FROM, own_caller_find(comparison, pair, &table->arena));
  }
  return take_rows(table, functions->count, comparison_knows_old(comparison, LEVEL_FUNCTION, own));
}

static List *list_lines(Blamer *blamer, Suspect suspect, const Podium *functions, Table *table) {
  CostKind own = cost_own_kind(suspect.kind);
  index_lines(blamer, own);
  Contest contest = {0};
  (own == COST_CALLS ? offer_call_sites : offer_bodies)(blamer, suspect, functions, &contest);
  const Podium *lines = winners(&contest);
  for (size_t i = 0; i < lines->count; i++) diff_add_line(table, blamer->comparison, lines->places[i].item);
  return take_rows(table, lines->count, comparison_knows_old(blamer->comparison, LEVEL_FUNCTION, own));
}

Blame blame_find(Blamer *blamer, Suspect suspect, Table *table) {
  const Comparison *comparison = blamer->comparison;
  bool is_own = suspect.level == LEVEL_FUNCTION && !cost_is_inclusive(suspect.kind);
  if ((!is_own || suspect.kind == COST_CALLS) && blamer->walks++ >= MAX_WALKS) {
    blamer->has_skipped = true;
    return (Blame){0};
  }
  Shares shares = is_own ? own_share(comparison, suspect) : walk_runs(comparison, suspect);
  Contest contest = {0};
  VECTOR_EACH(share, &shares) {
    podium_offer(&contest.grown, share, score_of(suspect, share->values[SIDE_OLD], share->values[SIDE_NEW]));
    podium_offer(&contest.costly, share, (int64_t)share->values[SIDE_NEW]);
  }
  const Podium *functions = winners(&contest);
  Blame blame = {list_functions(blamer, cost_own_kind(suspect.kind), functions, table), NULL};
  blame.lines = list_lines(blamer, suspect, functions, table);
  VECTOR_FREE(&shares);
  return blame;
}

void blamer_free(Blamer *blamer) {
  for (CostKind kind = 0; kind < COST_KINDS; kind++) {
    VECTOR_FREE(&blamer->lines[kind]);
    free(blamer->first_lines[kind]);
  }
}
