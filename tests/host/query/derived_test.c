// A metric with providers of its own, and a weighted sum that includes it, need nothing else to be known everywhere.
#include "profile/counts.h"
#include "query/code.h"
#include "unit.h"

enum { MAIN, LEAF, FUNCTIONS };
enum { MAIN_ADDRESS = 0x1000, LEAF_ADDRESS = 0x2000, LEAF_CALLS = 4, MISSES = 3, MISS_CYCLES = 100 };

static void count_misses(Query *query, const Metric *metric, Sink *sink) {
  (void)query, (void)metric;
  sink->take(sink, &(MetricEntry){MISSES, .function = LEAF, .block = LEAF, .address = LEAF_ADDRESS + 1});
}

static void count_path_misses(Query *query, const Metric *metric, Sink *sink) {
  (void)query, (void)metric;
  sink->take(sink, &(MetricEntry){MISSES, .node = 2});
}

static const Metric misses = {"misses", .count_in_code = count_misses, .count_on_paths = count_path_misses};

// main runs two instructions, and calls a leaf of three.
static Profile *make_profile(void) {
  static const uint8_t nops[] = {0x90, 0x90, 0x90};
  Profile *profile = profile_new();
  VECTOR_PUSH(&profile->modules, (ProfileModule){.name = "program"});
  VECTOR_PUSH(&profile->processes, (ProfileProcess){.parent = PROFILE_NONE});
  VECTOR_PUSH(&profile->threads, (ProfileThread){0});
  VECTOR_PUSH(&profile->regions, (ProfileRegion){0});
  CountWriter blocks = {0}, nodes = {0};
  Paths paths = {0};
  VECTOR_PUSH(&paths.edges, (PathEdge){.caller = PROFILE_NONE, .callee = PROFILE_NONE});
  VECTOR_PUSH(&paths.nodes, (PathNode){0});
  for (uint32_t i = 0; i < FUNCTIONS; i++) {
    uint64_t address = i == MAIN ? MAIN_ADDRESS : LEAF_ADDRESS, runs = i == MAIN ? 1 : LEAF_CALLS;
    VECTOR_PUSH(&profile->functions, (ProfileFunction){.address = address,
                                                       .size = 2 + i,
                                                       .parent = PROFILE_NONE,
                                                       .file = PROFILE_NONE,
                                                       .first_block = i,
                                                       .block_count = 1});
    VECTOR_PUSH(&profile->blocks, (ProfileBlock){address, nops, 2 + i, 2 + i, .function = i});
    VECTOR_PUSH(&paths.edges, (PathEdge){MAIN_ADDRESS, i == MAIN ? PROFILE_NONE : MAIN, i, EDGE_CALL});
    VECTOR_PUSH(&paths.nodes, (PathNode){.parent = i, .edge = i + 1});
    counts_append(&blocks, (Count){i, .count = runs});
    counts_append(&nodes, (Count){i + 1, runs * (2 + i), runs});
  }
  VECTOR_PUSH(&profile->scopes, (ProfileScope){.blocks = counts_keep(&blocks, &profile->arena),
                                               .paths = counts_keep(&nodes, &profile->arena)});
  assert_true(profile_add_up(profile));
  paths_store(profile, &paths);
  paths_free(&paths);
  VECTOR_FREE(&blocks.packer);
  VECTOR_FREE(&nodes.packer);
  return profile;
}

static void add_line(void *sums, const LineCost *cost) { ((uint64_t *)sums)[cost->function] += cost->values[0]; }

static void a_weighted_sum_is_exact_everywhere(void **state) {
  (void)state;
  enum { OF_MAIN = 2 * 2, OF_LEAF = 2 * 3 * LEAF_CALLS + MISSES * MISS_CYCLES, TOTAL = OF_MAIN + OF_LEAF };
  const Metric cycles = {"cycles", .terms = (MetricTerm[]){{instructions_metric, 2}, {&misses, MISS_CYCLES}, {0}}};
  Profile *profile = make_profile();
  Table notes = {0};
  Query query;
  assert_true(query_open(profile, &(Filter){0}, QUERY_OF_RUN, &notes, &query, &(Error){0}));
  assert_int_equal(query_total(&query, &cycles), TOTAL);
  Costs costs = query_by_function(&query, &cycles, (Grouping){0}, true);
  assert_memory_equal(costs.own, ((uint64_t[]){OF_MAIN, OF_LEAF}), sizeof(uint64_t[2]));
  assert_memory_equal(costs.inclusive, ((uint64_t[]){TOTAL, OF_LEAF}), sizeof(uint64_t[2]));
  uint64_t *by_node = query_by_node(&query, &cycles), by_line[FUNCTIONS] = {0};
  assert_memory_equal(by_node + 1, costs.own, sizeof(uint64_t[2]));

  CodeCosts code = code_costs_new(&query, &cycles, 1);
  code_visit_lines(&code, query.selection.functions, add_line, by_line);
  assert_memory_equal(by_line, costs.own, sizeof by_line);
  assert_true(code_costs_of_block(&code, LEAF));
  assert_int_equal(code.values[0], OF_LEAF);
  for (InstructionReader reader = code_read_block(&code, LEAF); code_next_instruction(&reader);)
    assert_int_equal(code.values[0], 2 * LEAF_CALLS + (reader.address == LEAF_ADDRESS + 1 ? MISSES * MISS_CYCLES : 0));
  assert_int_equal(notes.notes.count, 0);

  code_costs_free(&code);
  free(by_node);
  query_costs_free(&costs);
  query_free(&query);
  table_free(&notes);
  profile_free(profile);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_weighted_sum_is_exact_everywhere)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
