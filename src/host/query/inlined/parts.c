// Where paths were not counted by instruction, each of a function's nodes takes a share of what each copy has left. So
// the parts add up both by node and by copy.
#include "query/inlined/parts.h"

#include <sys/param.h>

#include "profile/path_blocks.h"
#include "query/code.h"

uint64_t inlined_stretch_weight(Query *query, const Metric *metric, uint32_t block, Stretch stretch) {
  if (!metric->weigh) return stretch.count;
  const ClassifiedCode *classified = query_classified_code(query);
  const uint32_t *classes = classified_block(classified, block).items + stretch.first;
  uint64_t weight = 0;
  for (size_t i = 0; i < stretch.count; i++) weight += metric->weigh(&classified->classes.items[classes[i]]);
  return weight;
}

static void add_blocks(Query *query, const CodeTerm *term, const ProfileFunction *function, uint64_t *sums) {
  const BlockCount *counts = query_block_counts(query);
  for (uint32_t block = function->first_block; block < function->first_block + function->block_count; block++) {
    Stretches stretches = counts[block].executions ? copies_in_block(&query->copies, block) : (Stretches){0};
    for (size_t i = 0; i < stretches.count; i++)
      sums[stretches.items[i].copy] += counts[block].executions * term->weight *
                                       inlined_stretch_weight(query, term->metric, block, stretches.items[i]);
  }
}

// If not, nothing is shared out, and no note should say so.
static bool has_amounts_to_share(Query *query, const Metric *metric, const bool *functions) {
  uint64_t *own = query_by_function(query, metric, (Grouping){0}, false).own;
  bool has_any = false;
  for (uint32_t i = 0; !has_any && i < query->profile->functions.count; i++)
    has_any = own[i] && copies_are_in(&query->copies, i) && (!functions || functions[i]);
  free(own);
  return has_any;
}

uint64_t *inlined_by_copy(Query *query, const Metric *metric, const bool *functions) {
  const Copies *copies = query_copies(query);
  uint64_t *sums = memory_zeroed(copies->all.count, sizeof *sums);
  // In a comparison, an allocation belongs to the code that asked for it.
  if (!copies->all.count ||
      !(metric_is_in_copies(metric) || (metric->site == SITE_OWN_CALL && query->source_functions)))
    return sums;
  if (metric->site == SITE_SHARED && !has_amounts_to_share(query, metric, functions)) return sums;
  CodeCosts costs = code_costs_new(query, metric, 1);
  VECTOR_EACH(term, &costs.terms) {
    for (uint32_t i = 0; term->is_in_blocks && i < query->profile->functions.count; i++)
      if (copies_are_in(copies, i) && (!functions || functions[i]))
        add_blocks(query, term, &query->profile->functions.items[i], sums);
  }
  VECTOR_EACH(site, &costs.sites) {
    uint32_t copy = copies_at(copies, site->function, site->address);
    if (copy != PROFILE_NONE) sums[copy] += site->amount;
  }
  code_costs_free(&costs);
  return sums;
}

void inlined_narrow(Query *query, const Metric *metric, Grouping functions, uint64_t *sums) {
  const Selection *selection = &query->selection;
  if (!selection->split) return;
  uint64_t *costs = inlined_by_copy(query, metric, selection->split);
  VECTOR_EACH(copy, &query->copies.all) {
    bool is_chosen = selection_has_call(selection, copy->function, copy->call);
    if (is_chosen == selection->functions[copy->function]) continue;
    uint64_t *sum = &sums[functions.of ? functions.of[copy->function] : copy->function];
    uint64_t cost = costs[copy - query->copies.all.items];
    *sum = is_chosen ? *sum + cost : *sum - MIN(*sum, cost);
  }
  free(costs);
}

// What the nodes of one function have yet to take.
typedef struct {
  uint64_t in_nodes;
  uint64_t left;        // of all its code
  uint32_t first, end;  // in Divider.stocks
  uint32_t group;       // of its nodes, unless they differ
  bool has_groups;
} Holder;

// What is left of a copy.
typedef struct {
  uint32_t holder, copy;
  uint64_t amount;
} Stock;

typedef struct {
  Sink sink;
  Query *query;
  const Metric *metric;
  const Paths *paths;
  const uint32_t *groups;
  const uint64_t *own;  // by node
  InlinedParts parts;
  Holder *holders;  // by function
  VECTOR(Stock) stocks;
} Divider;

static uint32_t function_if_wanted(const Divider *divider, uint32_t node) {
  const bool *split = divider->query->selection.split;
  if (divider->groups && !divider->groups[node] && !split) return PROFILE_NONE;
  uint32_t function = paths_edge(divider->paths, node)->callee;
  return !divider->groups || divider->groups[node] || (function != PROFILE_NONE && split[function]) ? function
                                                                                                    : PROFILE_NONE;
}

static void add_counted(Divider *divider, uint32_t node, uint32_t copy, uint64_t amount) {
  if (paths_edge(divider->paths, node)->kind == EDGE_RECURSION) node = divider->paths->nodes.items[node].parent;
  if (amount && copy != PROFILE_NONE && function_if_wanted(divider, node) != PROFILE_NONE)
    VECTOR_PUSH(&divider->parts.all, (InlinedPart){node, copy, .amount = amount});
}

static void take_entry(Sink *sink, const MetricEntry *entry) {
  Divider *divider = (Divider *)sink;
  add_counted(divider, entry->node, copies_at(&divider->query->copies, entry->function, entry->address), entry->amount);
}

static void add_path_blocks(Divider *divider) {
  Query *query = divider->query;
  VECTOR_EACH(scope, &query->profile->path_blocks) {
    Unpacker unpacker = unpack(scope->counts);
    for (PathBlock count; query->selection.scopes[scope->scope] && path_block_unpack(&unpacker, &count);) {
      if (count.node >= divider->paths->nodes.count || count.block >= query->profile->blocks.count) continue;
      Stretches stretches = copies_in_block(&query->copies, (uint32_t)count.block);
      for (size_t i = 0; i < stretches.count; i++)
        add_counted(divider, (uint32_t)count.node, stretches.items[i].copy,
                    count.executions * stretches.items[i].count);
    }
  }
}

static int compare_parts(const void *left_item, const void *right_item) {
  const InlinedPart *left = left_item, *right = right_item;
  if (left->node != right->node) return left->node < right->node ? -1 : 1;
  return (left->copy > right->copy) - (left->copy < right->copy);
}

// Leaves one part for each node and copy.
static void join_counted(Divider *divider) {
  VECTOR_SORT(&divider->parts.all, compare_parts);
  InlinedPart *parts = divider->parts.all.items, last = {0};
  size_t count = 0;
  uint64_t left = 0;
  for (size_t i = 0; i < divider->parts.all.count; i++) {
    InlinedPart part = parts[i];
    if (part.node != last.node) left = divider->own[part.node];
    left -= part.amount = MIN(part.amount, left);
    if (count && compare_parts(&part, &parts[count - 1]) == 0)
      parts[count - 1].amount += part.amount;
    else if (part.amount)
      parts[count++] = part;
    last = part;
  }
  divider->parts.all.count = count;
}

// Returns a flag for each function that has a wanted node.
static bool *add_up_holders(Divider *divider) {
  bool *is_wanted = memory_zeroed(divider->query->profile->functions.count, sizeof *is_wanted);
  for (uint32_t node = 1; node < divider->paths->nodes.count; node++) {
    uint32_t function = paths_edge(divider->paths, node)->callee;
    if (!divider->own[node] || function == PROFILE_NONE) continue;
    Holder *holder = &divider->holders[function];
    uint32_t group = divider->groups && divider->groups[node] ? divider->groups[node] : ~node;
    holder->has_groups |= holder->in_nodes && holder->group != group;
    holder->group = group;
    holder->in_nodes += divider->own[node];
    is_wanted[function] |= function_if_wanted(divider, node) != PROFILE_NONE;
  }
  return is_wanted;
}

// A cold part runs in its function's frames.
static uint32_t holder_of(const Divider *divider, uint32_t function) {
  uint32_t parent = divider->query->profile->functions.items[function].parent;
  return parent == PROFILE_NONE || divider->holders[function].in_nodes ? function : parent;
}

// The largest come first, so that a cheap node is soon used up.
static int compare_stocks(const void *left_item, const void *right_item) {
  const Stock *left = left_item, *right = right_item;
  if (left->holder != right->holder) return left->holder < right->holder ? -1 : 1;
  if (left->amount != right->amount) return left->amount > right->amount ? -1 : 1;
  return (left->copy > right->copy) - (left->copy < right->copy);
}

static void fill_stocks(Divider *divider) {
  Query *query = divider->query;
  bool *is_wanted = add_up_holders(divider);
  for (uint32_t i = 0; i < query->profile->functions.count; i++) is_wanted[i] = is_wanted[holder_of(divider, i)];
  uint64_t *costs = inlined_by_copy(query, divider->metric, is_wanted);
  for (uint32_t i = 0; i < query->copies.all.count; i++)
    if (costs[i])
      VECTOR_PUSH(&divider->stocks, (Stock){holder_of(divider, query->copies.all.items[i].function), i, costs[i]});
  VECTOR_SORT(&divider->stocks, compare_stocks);
  for (uint32_t i = 0; i < divider->stocks.count; i++) {
    Holder *holder = &divider->holders[divider->stocks.items[i].holder];
    if (!holder->end) holder->first = i;
    holder->end = i + 1;
    holder->left += divider->stocks.items[i].amount;
  }
  free(costs);
  // Some of a function's code may have run in no frame of its own.
  costs = query_by_function(query, divider->metric, (Grouping){0}, false).own;
  for (uint32_t i = 0; i < query->profile->functions.count; i++) {
    Holder *holder = &divider->holders[i];
    holder->left = MAX(holder->left, MAX(holder->in_nodes, costs[i]));
  }
  free(costs);
  free(is_wanted);
}

static void share_out(Divider *divider) {
  divider->holders = memory_zeroed(divider->query->profile->functions.count, sizeof(Holder));
  fill_stocks(divider);
  for (uint32_t node = 1; divider->stocks.count && node < divider->paths->nodes.count; node++) {
    uint32_t function = divider->own[node] ? function_if_wanted(divider, node) : PROFILE_NONE;
    if (function == PROFILE_NONE) continue;
    Holder *holder = &divider->holders[function];
    uint64_t rest = divider->own[node], whole = holder->left;
    holder->left -= rest;
    for (uint32_t i = holder->first; rest && i < holder->end; i++) {
      Stock *stock = &divider->stocks.items[i];
      uint64_t amount = share_take(&rest, &whole, stock->amount);
      stock->amount -= amount;
      if (amount) VECTOR_PUSH(&divider->parts.all, (InlinedPart){node, stock->copy, holder->has_groups, amount});
    }
  }
  free(divider->holders);
  VECTOR_FREE(&divider->stocks);
}

InlinedParts inlined_parts(Query *query, const Metric *metric, const uint32_t *groups) {
  if (!metric_is_in_copies(metric) || !query->profile->inlines.count) return (InlinedParts){0};
  query_copies(query);
  Divider divider = {
      {query->selection.scopes, take_entry, SINK_OF_ALL}, query, metric, query_paths(query), .groups = groups};
  uint64_t *own = metric->is_instructions ? NULL : query_by_node(query, metric);
  divider.own = own ? own : divider.paths->instructions;
  if (metric->is_instructions && query->profile->path_blocks.count) {
    add_path_blocks(&divider);
    join_counted(&divider);
  } else if (metric->count_on_paths && !metric->count_in_code && metric->site == SITE_COUNTED) {
    metric->count_on_paths(query, metric, &divider.sink);
    join_counted(&divider);
  } else {
    share_out(&divider);
  }
  free(own);
  return divider.parts;
}

bool inlined_part_is_chosen(const Query *query, const InlinedPart *part) {
  return selection_has_call_at(&query->selection, part->node, query->copies.all.items[part->copy].call);
}

void inlined_note_sharing(const Query *query, const Metric *metric, const Row *row) {
  if (!metric_is_exact_on_paths(metric)) return;  // which has its own note
  table_mark_estimate(query->notes, row,
                      metric->is_instructions ? "inlined costs by path are estimates; `record --per-path` counts them"
                                              : "inlined costs by path are estimates");
}

// After --own-code, all the cost of a library's node is that of the code that called it.
static void charge_owners(Query *query, const Metric *metric, const uint32_t *groups, InlinedParts *parts) {
  const Selection *selection = &query->selection;
  uint64_t *amounts = query_by_node(query, metric);
  for (uint32_t node = 1; node < selection->paths.nodes.count; node++) amounts[node] *= selection->nodes[node];
  inlined_narrow_nodes(query, metric, amounts);
  for (uint32_t node = 1; node < selection->paths.nodes.count; node++) {
    uint32_t owner = selection->owners[node];
    if (owner == node || !amounts[node] || (groups && !groups[owner] && !selection->split)) continue;
    const PathEdge *edge = paths_edge(&selection->paths, node);
    uint32_t copy = copies_at(query_copies(query), edge->caller, edge->site);
    if (copy != PROFILE_NONE) VECTOR_PUSH(&parts->all, (InlinedPart){owner, copy, .amount = amounts[node]});
  }
  VECTOR_SORT(&parts->all, compare_parts);
  free(amounts);
}

InlinedParts inlined_chosen_parts(Query *query, const Metric *metric, const uint32_t *groups) {
  InlinedParts parts = inlined_parts(query, metric, groups);
  const uint32_t *owners = query->selection.owners;
  size_t count = 0;
  VECTOR_EACH(part, &parts.all)
  if (inlined_part_is_chosen(query, part) && (!owners || owners[part->node] == part->node))
    parts.all.items[count++] = *part;
  parts.all.count = count;
  if (owners && metric->sum != DOES_NOT_ADD_UP) charge_owners(query, metric, groups, &parts);
  return parts;
}

void inlined_narrow_nodes(Query *query, const Metric *metric, uint64_t *own) {
  const Selection *selection = &query->selection;
  if (!selection->split) return;
  uint32_t *none = memory_zeroed(selection->paths.nodes.count, sizeof *none);
  InlinedParts parts = inlined_parts(query, metric, none);
  VECTOR_EACH(part, &parts.all) {
    bool is_chosen = inlined_part_is_chosen(query, part);
    if (is_chosen == selection->nodes[part->node]) continue;
    own[part->node] += is_chosen ? part->amount : -part->amount;
    if (part->is_estimate) inlined_note_sharing(query, metric, NULL);
  }
  VECTOR_FREE(&parts.all);
  free(none);
}
