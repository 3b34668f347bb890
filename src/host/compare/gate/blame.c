// Splits a cost among the functions that have it as their own, and takes the lines from those that grew most.
#include "compare/gate/blame.h"

#include <sys/param.h>

#include "compare/gate/own_caller.h"
#include "query/code.h"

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

// Whether an inlined call, or one that holds it, is of the function.
static bool is_inside(const RunCosts *run, uint32_t innermost, const CostItem *function) {
  INLINED_CALLS_OUTWARDS(call, run->profile, innermost)
  if (costs_item_of_call(run, call) == function->index) return true;
  return false;
}

// A bit for each node at which the item is entered. The caller frees the result.
static uint64_t *mark_entries(const RunCosts *run, const CostItem *item, NodeIndex *index) {
  const Paths *paths = query_paths(run->query);
  node_index_make(index, paths);
  uint64_t *marks = memory_zeroed(paths->nodes.count / 64 + 1, sizeof *marks);
  VECTOR_EACH(edge, &paths->edges) {
    if ((edge->callee != PROFILE_NONE && run->item_of[item->level][edge->callee] == item->index) ||
        (item->is_inlined && is_inside(run, inlined_call_at(run->profile, edge->caller, edge->site), item)))
      NODES_OF_EDGE(node, index, edge - paths->edges.items) marks[node / 64] |= 1ULL << node % 64;
  }
  return marks;
}

// These add one side's shares to an array that is indexed by the side's functions.
static void add_beneath(Blamer *blamer, Side side, const CostItem *item, const Metric *metric, uint64_t *shares) {
  const RunCosts *run = blamer->comparison->runs[side];
  const Paths *paths = query_paths(run->query);
  BlamedNodes *costs = &blamer->nodes[side];
  if (costs->metric != metric) {
    free(costs->values);
    *costs = (BlamedNodes){metric, query_by_node(run->query, metric)};
  }
  uint64_t *marks = mark_entries(run, item, &blamer->indexes[side]);
  for (uint32_t node = 1; node < paths->nodes.count;) {
    uint64_t ahead = marks[node / 64] >> node % 64;
    if (!ahead) {
      node += 64 - node % 64;
      continue;
    }
    node += (uint32_t)__builtin_ctzll(ahead);
    for (uint32_t end = paths->nodes.items[node].end; node < end; node++) {
      uint32_t owner = costs_item_at(run, metric->site == SITE_OWN_CALL ? query_owner(run->query, metric, node) : node,
                                     LEVEL_FUNCTION);
      if (owner != PROFILE_NONE) shares[owner] += costs->values[node];
    }
  }
  free(marks);
}

static void add_in_region(const RunCosts *run, const CostItem *region, const Metric *metric, uint64_t *shares) {
  const Profile *profile = run->profile;
  bool *scopes = costs_scopes_of(run, region);
  Query inside;
  if (query_open(profile, &(Filter){.scopes = scopes}, QUERY_OF_RUN, run->query->notes, &inside, &(Error){0})) {
    inside.cycle_weights = run->query->cycle_weights;
    Grouping functions = {inside.source_functions = run->item_of[LEVEL_FUNCTION], run->items[LEVEL_FUNCTION].count};
    Costs costs = query_by_function(&inside, metric, functions, false);
    memcpy(shares, costs.own, functions.count * sizeof *shares);
    query_costs_free(&costs);
  }
  query_free(&inside);
  free(scopes);
}

static Cost own_cost(Cost cost) {
  for (Side side = 0; side < SIDE_COUNT; side++) cost.of[side] = cost.of[side] ? cost.of[side]->own : NULL;
  return (Cost){cost_name_own(cost.name), .of = {cost.of[SIDE_OLD], cost.of[SIDE_NEW]}};
}

// The lines of calls are in the callers.
static bool is_of_calls(Cost cost) { return cost.of[SIDE_NEW]->metric.site == SITE_CALL; }

// The cost of a whole call cannot be divided.
static bool has_callees(Cost cost) {
  return cost.name.is_inclusive && cost.of[SIDE_NEW]->metric.sum != DOES_NOT_ADD_UP;
}

static bool needs_profile(Suspect suspect) {
  return level_is_of_scopes(suspect.level) || (suspect.level != LEVEL_RUN && has_callees(suspect.cost));
}

// Returns false if only a profile could tell, and the side has none.
static bool add_side(Blamer *blamer, Side side, Suspect suspect, Share *by_pair) {
  const Comparison *comparison = blamer->comparison;
  const RunCosts *run = comparison->runs[side];
  const CostItem *item = suspect.pair->of[side];
  const CostColumn *own = own_cost(suspect.cost).of[side];
  if (!item || (!own && run->profile)) return true;
  if (needs_profile(suspect) && !run->profile) return false;
  const CostItems *functions = &run->items[LEVEL_FUNCTION];
  uint64_t *shares = memory_zeroed(functions->count, sizeof *shares);
  if (level_is_of_scopes(suspect.level))
    add_in_region(run, item, &own->metric, shares);
  else if (needs_profile(suspect))
    add_beneath(blamer, side, item, &own->metric, shares);
  if (needs_profile(suspect) && item->is_inlined && own->metric.site != SITE_CALL)
    shares[item->index] = cost_with_copies(own, item);
  for (size_t i = 0; i < functions->count; i++) {
    if (!needs_profile(suspect) && (suspect.level == LEVEL_RUN || functions->items[i].module == item->index))
      shares[i] = cost_of(own, &functions->items[i]);
    by_pair[comparison->pair_of[side][LEVEL_FUNCTION][i]].values[side] = shares[i];
  }
  free(shares);
  return true;
}

// A baseline cannot say what a function cost within the suspect, so those that are within it count with their totals.
static Shares walk_runs(Blamer *blamer, Suspect suspect) {
  const CostPairs *pairs = &blamer->comparison->pairs[LEVEL_FUNCTION];
  Shares shares = {memory_zeroed(pairs->count, sizeof(Share)), 0, pairs->count};
  bool has_old = add_side(blamer, SIDE_OLD, suspect, shares.items),
       has_new = add_side(blamer, SIDE_NEW, suspect, shares.items);
  for (uint32_t i = 0; i < pairs->count; i++) {
    Share share = shares.items[i];
    if (!pairs->items[i].is_chosen || (!share.values[SIDE_OLD] && !share.values[SIDE_NEW] && (has_old || has_new)))
      continue;
    Cost own = own_cost(suspect.cost);
    own.with_copies = &pairs->items[i] == suspect.pair;
    for (Side side = 0; !(has_old && has_new) && side < SIDE_COUNT; side++)
      share.values[side] = pair_value(&pairs->items[i], side, own);
    share.function = i;
    shares.items[shares.count++] = share;
  }
  return shares;
}

static Shares own_share(const Comparison *comparison, Suspect suspect) {
  Shares shares = {0};
  VECTOR_PUSH(&shares, (Share){(uint32_t)(suspect.pair - comparison->pairs[LEVEL_FUNCTION].items),
                               {pair_value(suspect.pair, SIDE_OLD, suspect.cost),
                                pair_value(suspect.pair, SIDE_NEW, suspect.cost)}});
  return shares;
}

static int64_t score_of(Suspect suspect, uint64_t old, uint64_t new) {
  return (int64_t)(suspect.has_fallen ? old - new : new - old);
}

static int compare_changes(const void *left_item, const void *right_item) {
  const LineChange *left = left_item, *right = right_item;
  return (left->function > right->function) - (left->function < right->function);
}

// The result lasts until the next call.
static const BlamedLines *index_lines(Blamer *blamer, Cost own) {
  VECTOR_EACH(lines, &blamer->lines) if (lines->of_new_run == own.of[SIDE_NEW]) return lines;
  const CostPairs *pairs = &blamer->comparison->pairs[LEVEL_FUNCTION];
  BlamedLines lines = {own.of[SIDE_NEW], line_changes_find(blamer->comparison, own, true),
                       memory_zeroed(pairs->count + 1, sizeof(size_t))};
  VECTOR_SORT(&lines.changes, compare_changes);
  VECTOR_EACH(line, &lines.changes) lines.firsts[line->function - pairs->items + 1]++;
  for (size_t i = 0; i < pairs->count; i++) lines.firsts[i + 1] += lines.firsts[i];
  VECTOR_PUSH(&blamer->lines, lines);
  return &blamer->lines.items[blamer->lines.count - 1];
}

// What grew most, and what costs most for when nothing did.
typedef struct {
  Podium grown, costly;
  const BlamedLines *lines;  // those that take part, if lines do
} Contest;

static const Podium *winners(const Contest *contest) {
  return contest->grown.count ? &contest->grown : &contest->costly;
}

// Offers all a function's lines, or only one. A line whose old cost is not known cannot have grown by more than `most`,
// roughly.
static void offer_lines(Suspect suspect, uint32_t function, const CostLine *only, int64_t most, Contest *contest) {
  for (size_t i = contest->lines->firsts[function]; i < contest->lines->firsts[function + 1]; i++) {
    const LineChange *change = &contest->lines->changes.items[i];
    const CostLine *line = change->of[change->of[SIDE_NEW] != NULL];
    if (!line->file || (only && (line->file != only->file || line->line != only->line))) continue;
    uint64_t new = change->values[SIDE_NEW];
    int64_t score = score_of(suspect, change->values[SIDE_OLD], new);
    podium_offer(&contest->grown, change, change->is_old_unknown ? MIN(score, most) : score);
    podium_offer(&contest->costly, change, (int64_t) new);
  }
}

static uint32_t function_at(const Podium *functions, size_t place) {
  return ((const Share *)functions->places[place].item)->function;
}

static void offer_call_sites(const Blamer *blamer, Suspect suspect, const Podium *functions, Contest *contest) {
  const RunCosts *run = blamer->comparison->runs[SIDE_NEW];
  if (!run->query) return;
  VECTOR_EACH(edge, &query_paths(run->query)->edges) {
    for (size_t i = 0; edge->caller != PROFILE_NONE && edge->callee != PROFILE_NONE && i < functions->count; i++) {
      if (function_at(functions, i) != run->item_of[LEVEL_FUNCTION][edge->callee]) continue;
      ProfileLine site = query_line_of_call(run->query, edge->caller, edge->site);
      CostLine only = {.line = site.line, .file = profile_file_path(run->profile, site.file)};
      offer_lines(suspect, run->item_of[LEVEL_FUNCTION][edge->caller], &only, functions->places[i].score, contest);
    }
  }
}

// The lines of an inlined function are among those of the functions that hold it.
static void offer_copies(const Blamer *blamer, Suspect suspect, int64_t most, Contest *contest) {
  const RunCosts *run = blamer->comparison->runs[SIDE_NEW];
  const CostItem *item = suspect.pair->of[SIDE_NEW];
  if (!run->query || !item || !item->is_inlined) return;
  Map offered = {0};
  for (uint32_t i = 0; i < run->profile->functions.count; i++) {
    const ProfileFunction *holder = &run->profile->functions.items[i];
    for (uint32_t j = 0; j < holder->line_count; j++) {
      const ProfileLine *line = &run->profile->lines.items[holder->first_line + j];
      uint64_t key = (uint64_t)line->file << 32 | line->line;
      if (!is_inside(run, line->inlined, item) || map_get(&offered, key) == i + 1) continue;
      map_put(&offered, key, i + 1);
      CostLine only = {.line = line->line, .file = profile_file_path(run->profile, line->file)};
      offer_lines(suspect, run->item_of[LEVEL_FUNCTION][i], &only, most, contest);
    }
  }
  map_free(&offered);
}

// The system's lines are of little use, so they come up only if no others grew.
static void offer_bodies(const Blamer *blamer, Suspect suspect, const Podium *functions, Contest *contest) {
  const CostPair *pairs = blamer->comparison->pairs[LEVEL_FUNCTION].items;
  for (size_t i = 0; i < functions->count; i++)
    if (&pairs[function_at(functions, i)] == suspect.pair)
      offer_copies(blamer, suspect, functions->places[i].score, contest);
  for (int is_system = 0; is_system <= 1 && !(is_system && contest->grown.count); is_system++)
    for (size_t i = 0; i < functions->count; i++)
      if (pair_item(&pairs[function_at(functions, i)])->is_system == is_system)
        offer_lines(suspect, function_at(functions, i), NULL, functions->places[i].score, contest);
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

static bool is_own_code(Blamer *blamer, uint32_t pair) {
  const RunCosts *run = blamer->comparison->runs[SIDE_NEW];
  if (!blamer->own_functions) {
    blamer->own_functions = memory_zeroed(blamer->comparison->pairs[LEVEL_FUNCTION].count, sizeof(bool));
    for (size_t i = 0; run->query && i < run->profile->functions.count; i++)
      blamer->own_functions[run->item_of[LEVEL_FUNCTION][i]] |= query_ownership(run->query)->functions[i];
  }
  return blamer->own_functions[pair];
}

static const char *own_caller_of(Blamer *blamer, uint32_t pair, Arena *arena) {
  const char *caller = map_get_pointer(&blamer->own_callers, pair + 1);
  if (caller || blamer->searches++ >= MAX_WALKS) return caller;
  const Comparison *comparison = blamer->comparison;
  caller = own_caller_find(comparison, &comparison->pairs[LEVEL_FUNCTION].items[pair], blamer->indexes, arena);
  if (caller) map_put(&blamer->own_callers, pair + 1, (uintptr_t)caller);
  return caller;
}

static List *list_functions(Blamer *blamer, Cost own, const Podium *functions, Table *table) {
  const Comparison *comparison = blamer->comparison;
  for (size_t i = 0; i < functions->count; i++) {
    const Share *share = functions->places[i].item;
    const CostPair *pair = &comparison->pairs[LEVEL_FUNCTION].items[share->function];
    own.with_copies = pair_item(pair)->is_only_inlined;
    Row *row = diff_add_pair(table, comparison, LEVEL_FUNCTION, pair, own);
    diff_set_values(row, share->values[SIDE_OLD], share->values[SIDE_NEW]);
    if (!own.with_copies && !is_own_code(blamer, share->function))
      row_set_text(row, DIFF_CALLED_FROM, own_caller_of(blamer, share->function, &table->arena));
  }
  return take_rows(table, functions->count, comparison_knows_old(comparison, LEVEL_FUNCTION, own));
}

static List *list_lines(Blamer *blamer, Suspect suspect, const Podium *functions, Table *table) {
  Cost own = own_cost(suspect.cost);
  Contest contest = {.lines = index_lines(blamer, own)};
  (is_of_calls(own) ? offer_call_sites : offer_bodies)(blamer, suspect, functions, &contest);
  const Podium *lines = winners(&contest);
  for (size_t i = 0; i < lines->count; i++) diff_add_line(table, blamer->comparison, lines->places[i].item);
  return take_rows(table, lines->count, comparison_knows_old(blamer->comparison, LEVEL_FUNCTION, own));
}

Blame blame_find(Blamer *blamer, Suspect suspect, Table *table) {
  const Comparison *comparison = blamer->comparison;
  bool is_own = suspect.level == LEVEL_FUNCTION && !has_callees(suspect.cost);
  if ((!is_own || is_of_calls(suspect.cost)) && blamer->walks++ >= MAX_WALKS) {
    blamer->has_skipped = true;
    return (Blame){0};
  }
  Shares shares = is_own ? own_share(comparison, suspect) : walk_runs(blamer, suspect);
  Contest contest = {0};
  VECTOR_EACH(share, &shares) {
    podium_offer(&contest.grown, share, score_of(suspect, share->values[SIDE_OLD], share->values[SIDE_NEW]));
    podium_offer(&contest.costly, share, (int64_t)share->values[SIDE_NEW]);
  }
  const Podium *functions = winners(&contest);
  Blame blame = {.functions = list_functions(blamer, own_cost(suspect.cost), functions, table)};
  blame.lines = list_lines(blamer, suspect, functions, table);
  VECTOR_FREE(&shares);
  return blame;
}

void blamer_free(Blamer *blamer) {
  VECTOR_EACH(lines, &blamer->lines) {
    VECTOR_FREE(&lines->changes);
    free(lines->firsts);
  }
  VECTOR_FREE(&blamer->lines);
  for (Side side = 0; side < SIDE_COUNT; side++) {
    node_index_free(&blamer->indexes[side]);
    free(blamer->nodes[side].values);
  }
  map_free(&blamer->own_callers);
  free(blamer->own_functions);
}
