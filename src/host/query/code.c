// An instruction's cost is its weight times its executions, and then the amounts of its sites.
#include "query/code.h"

#include "base/search.h"

typedef struct {
  Sink sink;
  CodeCosts *costs;
  const CodeTerm *term;
  uint64_t *by_edge;
} SiteFinder;

static void add_site(CodeCosts *costs, const CodeTerm *term, uint32_t function, uint32_t block, uint64_t address,
                     uint64_t amount) {
  const Profile *profile = costs->query->profile;
  if (!amount || function == PROFILE_NONE) return;
  if (block == PROFILE_NONE && address) block = profile_block_at(profile, &profile->functions.items[function], address);
  VECTOR_PUSH(&costs->sites, (CodeSite){function, block, address, amount * term->weight, term});
}

static void take_site(Sink *sink, const MetricEntry *entry) {
  SiteFinder *finder = (SiteFinder *)sink;
  add_site(finder->costs, finder->term, entry->function, entry->node ? PROFILE_NONE : entry->block, entry->address,
           entry->amount);
}

static void take_call(Sink *sink, const MetricEntry *entry) {
  SiteFinder *finder = (SiteFinder *)sink;
  Query *query = finder->costs->query;
  uint32_t call = finder->term->metric->site == SITE_OWN_CALL ? query_own_call(query, entry->node) : 0;
  finder->by_edge[query->selection.paths.nodes.items[call ? call : entry->node].edge] += entry->amount;
}

// What was entered with no call, as a thread's first function is, has no site but its own.
static void add_calls(CodeCosts *costs, const CodeTerm *term) {
  const Paths *paths = query_paths(costs->query);
  SiteFinder finder = {{costs->query->selection.scopes, take_call, SINK_OF_EDGES},
                       costs,
                       term,
                       memory_zeroed(paths->edges.count, sizeof(uint64_t))};
  term->metric->count_on_paths(costs->query, term->metric, &finder.sink);
  for (size_t i = 0; i < paths->edges.count; i++) {
    const PathEdge *edge = &paths->edges.items[i];
    uint32_t function = edge->caller == PROFILE_NONE ? edge->callee : edge->caller;
    add_site(costs, term, function, PROFILE_NONE, edge->site, finder.by_edge[i]);
  }
  free(finder.by_edge);
}

static uint32_t weight_of(Query *query, const Metric *metric, uint32_t block, size_t position) {
  if (!metric->weigh) return 1;
  const ClassifiedCode *classified = query_classified_code(query);
  return metric->weigh(&classified->classes.items[classified_block(classified, block).items[position]]);
}

// Leaves the instruction's bytes and length in the reader.
static bool step(InstructionReader *reader) {
  const ProfileBlock *block = &reader->costs->query->profile->blocks.items[reader->block];
  if (reader->next == block->instruction_count) return false;
  reader->next++;
  reader->address += reader->instruction.length;
  reader->bytes += reader->instruction.length;
  size_t left = block->size - (size_t)(reader->bytes - block->bytes);
  if (decode(reader->costs->decoder, reader->bytes, left, &reader->instruction) != DECODE_OK)
    reader->instruction = (Instruction){.length = left != 0};
  return true;
}

static InstructionReader start(CodeCosts *costs, uint32_t index) {
  const ProfileBlock *block = &costs->query->profile->blocks.items[index];
  return (InstructionReader){block->address, block->bytes, .costs = costs, .block = index};
}

static void share_in_function(CodeCosts *costs, const CodeTerm *term, uint32_t function, uint64_t amount) {
  const ProfileFunction *code = &costs->query->profile->functions.items[function];
  const Metric *metric = term->metric;
  uint32_t end = code->first_block + code->block_count;
  uint64_t whole = 0;
  for (uint32_t block = code->first_block; block < end; block++)
    whole += costs->counts[block].executions * query_block_weight(costs->query, metric, block);
  for (uint32_t block = code->first_block; block < end; block++) {
    uint64_t executions = costs->counts[block].executions;
    for (InstructionReader reader = start(costs, block); executions && amount && step(&reader);) {
      uint64_t part = executions * weight_of(costs->query, metric, block, reader.next - 1);
      add_site(costs, term, function, block, reader.address, share_take(&amount, &whole, part));
    }
  }
  add_site(costs, term, function, PROFILE_NONE, 0, amount);
}

static void add_sites(CodeCosts *costs, const CodeTerm *term) {
  Query *query = costs->query;
  const Metric *metric = term->metric;
  EntryCounter *count = metric->count_in_code ? metric->count_in_code : metric->count_on_paths;
  if (metric_is_of_calls(metric)) {
    add_calls(costs, term);
  } else if (metric->site == SITE_SHARED) {
    Costs by_function = query_by_function(query, metric, (Grouping){0}, false);
    for (uint32_t i = 0; i < query->profile->functions.count; i++)
      if (by_function.own[i]) share_in_function(costs, term, i, by_function.own[i]);
    query_costs_free(&by_function);
    metric_note_code_sharing(metric, query->notes);
  } else if (count) {
    query->needs_instructions = true;
    count(query, metric, &(SiteFinder){{query->selection.scopes, take_site, SINK_OF_ALL}, costs, .term = term}.sink);
    query->needs_instructions = false;
  }
}

static int compare_sites(const void *left_item, const void *right_item) {
  const CodeSite *left = left_item, *right = right_item;
  if (left->function != right->function) return left->function < right->function ? -1 : 1;
  if (left->block != right->block) return left->block < right->block ? -1 : 1;
  return (left->address > right->address) - (left->address < right->address);
}

CodeCosts code_costs_new(Query *query, const Metric *metrics, size_t metric_count) {
  CodeCosts costs = {query, metric_count, memory_zeroed(metric_count, sizeof(uint64_t)), query_block_counts(query),
                     .decoder = decoder_new()};
  for (size_t i = 0; i < metric_count; i++) {
    const MetricTerm alone[] = {{&metrics[i], 1}, {0}};
    for (const MetricTerm *term = metrics[i].terms ? metrics[i].terms : alone; term->metric; term++)
      VECTOR_PUSH(&costs.terms, (CodeTerm){term->metric, term->weight, i, metric_is_in_blocks(term->metric)});
  }
  VECTOR_EACH(term, &costs.terms) add_sites(&costs, term);
  VECTOR_SORT(&costs.sites, compare_sites);
  return costs;
}

void code_costs_free(CodeCosts *costs) {
  free(costs->values);
  VECTOR_FREE(&costs->terms);
  VECTOR_FREE(&costs->sites);
  decoder_free(costs->decoder);
}

static size_t first_site(const CodeCosts *costs, uint32_t block) {
  CodeSite first = {costs->query->profile->blocks.items[block].function, .block = block};
  return SEARCH(i, 0, costs->sites.count, compare_sites(&costs->sites.items[i], &first) < 0);
}

// Adds the block's sites from this one up to an address, and returns the next.
static size_t add_sites_before(CodeCosts *costs, size_t index, uint32_t block, uint64_t end) {
  for (; index < costs->sites.count; index++) {
    const CodeSite *site = &costs->sites.items[index];
    if (site->block != block || site->address >= end) break;
    costs->values[site->term->value] += site->amount;
  }
  return index;
}

static void clear_values(CodeCosts *costs) {
  for (size_t i = 0; i < costs->metric_count; i++) costs->values[i] = 0;
}

static void add_block(CodeCosts *costs, uint32_t block) {
  uint64_t executions = costs->counts[block].executions;
  VECTOR_EACH(term, &costs->terms) {
    if (executions && term->is_in_blocks)
      costs->values[term->value] += executions * term->weight * query_block_weight(costs->query, term->metric, block);
  }
}

bool code_costs_are_some(const CodeCosts *costs) {
  for (size_t i = 0; i < costs->metric_count; i++)
    if (costs->values[i]) return true;
  return false;
}

bool code_costs_of_any_block(CodeCosts *costs, uint32_t block) {
  clear_values(costs);
  add_block(costs, block);
  add_sites_before(costs, first_site(costs, block), block, UINT64_MAX);
  return code_costs_are_some(costs);
}

InstructionReader code_read_block(CodeCosts *costs, uint32_t block) {
  InstructionReader reader = start(costs, block);
  reader.site = first_site(costs, block);
  return reader;
}

static void add_executions(const InstructionReader *reader) {
  CodeCosts *costs = reader->costs;
  uint64_t executions = costs->counts[reader->block].executions;
  VECTOR_EACH(term, &costs->terms) {
    if (term->is_in_blocks)
      costs->values[term->value] +=
          executions * term->weight * weight_of(costs->query, term->metric, reader->block, reader->next - 1);
  }
}

// A probe knows only where a call returns to, so a site may be any byte of its instruction.
bool code_next_instruction(InstructionReader *reader) {
  if (!step(reader)) return false;
  clear_values(reader->costs);
  add_executions(reader);
  reader->site =
      add_sites_before(reader->costs, reader->site, reader->block, reader->address + reader->instruction.length);
  const Selection *selection = &reader->costs->query->selection;
  uint32_t function = selection->profile->blocks.items[reader->block].function;
  if (selection_splits(selection, function) && !selection_has_code(selection, function, reader->address))
    clear_values(reader->costs);
  return true;
}

bool code_costs_of_block(CodeCosts *costs, uint32_t block) {
  const Selection *selection = &costs->query->selection;
  uint32_t function = selection->profile->blocks.items[block].function;
  if (!selection_touches(selection, function) || !code_costs_of_any_block(costs, block)) return false;
  if (!selection_splits(selection, function)) return true;
  uint64_t *sums = memory_zeroed(costs->metric_count, sizeof *sums);
  for (InstructionReader reader = code_read_block(costs, block); code_next_instruction(&reader);)
    for (size_t i = 0; i < costs->metric_count; i++) sums[i] += costs->values[i];
  memcpy(costs->values, sums, costs->metric_count * sizeof *sums);
  free(sums);
  return code_costs_are_some(costs);
}

ProfileLine query_line_of_call(Query *query, uint32_t function, uint64_t address) {
  const ProfileLine *line = profile_line_at(query->profile, &query->profile->functions.items[function], address);
  Frame place;
  if (line && ownership_place(query_ownership(query), function, line, &place) && place.file != PROFILE_NONE &&
      (place.file != line->file || place.line != line->line))
    return (ProfileLine){.file = place.file, .line = place.line, .inlined = PROFILE_NONE};
  return line ? *line : (ProfileLine){.file = PROFILE_NONE};
}

typedef struct {
  CodeCosts *costs;
  LineVisitor *visit;
  void *context;
  const Selection *selection;  // NULL if functions are visited whole
} Walk;

static void visit_part(const Walk *walk, LineCost part) {
  part.values = walk->costs->values;
  if (code_costs_are_some(walk->costs) &&
      (!walk->selection || selection_has_code(walk->selection, part.function, part.address)))
    walk->visit(walk->context, &part);
  clear_values(walk->costs);
}

static void visit_block(const Walk *walk, uint32_t index) {
  const Profile *profile = walk->costs->query->profile;
  const ProfileBlock *block = &profile->blocks.items[index];
  const ProfileFunction *function = &profile->functions.items[block->function];
  LineCost part = {block->function, .address = block->address};
  for (InstructionReader reader = start(walk->costs, index); step(&reader); part.size++) {
    const ProfileLine *line = profile_line_at(profile, function, reader.address);
    if (line != part.line) {
      visit_part(walk, part);
      part = (LineCost){block->function, line, .address = reader.address};
    }
    add_executions(&reader);
  }
  visit_part(walk, part);
}

// A function without lines is one part, whose size is the number of its blocks that ran.
static void visit_blocks(const Walk *walk, uint32_t index) {
  const ProfileFunction *function = &walk->costs->query->profile->functions.items[index];
  LineCost whole = {index, .address = function->address};
  for (uint32_t block = function->first_block; block < function->first_block + function->block_count; block++) {
    if (!walk->costs->counts[block].executions) continue;
    if (function->line_count)
      visit_block(walk, block);
    else
      add_block(walk->costs, block);
    whole.size++;
  }
  visit_part(walk, whole);
}

static void visit_site(const Walk *walk, const CodeSite *site) {
  Query *query = walk->costs->query;
  LineCost part = {site->function, .address = site->address};
  ProfileLine call;
  if (site->address && metric_is_of_calls(site->term->metric)) {
    call = query_line_of_call(query, site->function, site->address);
    part.line = call.file == PROFILE_NONE ? NULL : &call;
  } else if (site->address) {
    part.line = profile_line_at(query->profile, &query->profile->functions.items[site->function], site->address);
  }
  walk->costs->values[site->term->value] = site->amount;
  visit_part(walk, part);
}

void code_visit_lines(CodeCosts *costs, const bool *functions, LineVisitor *visit, void *context) {
  const Profile *profile = costs->query->profile;
  Walk walk = {costs, visit, context, functions ? NULL : &costs->query->selection};
  bool reads_blocks = false;
  VECTOR_EACH(term, &costs->terms) reads_blocks |= term->is_in_blocks;
  clear_values(costs);
  size_t site = 0;
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    bool is_wanted = functions ? functions[i] : selection_touches(walk.selection, i);
    if (reads_blocks && is_wanted) visit_blocks(&walk, i);
    for (; site < costs->sites.count && costs->sites.items[site].function == i; site++)
      if (is_wanted) visit_site(&walk, &costs->sites.items[site]);
  }
}
