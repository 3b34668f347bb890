// Loop nests of random graphs, against the definition: a loop is a strongly connected set of blocks, and the loops
// inside it are those that remain without its header.
#include "binary/flow/flow.h"
#include "unit.h"

enum { MAX_BLOCKS = 12, ROUNDS = 20000 };

static uint32_t reached_from(const FlowGraph *graph, uint32_t from, uint32_t within) {
  uint32_t reached = 0;
  for (size_t round = 0; round < MAX_BLOCKS; round++) {
    for (uint32_t i = 0; i < graph->blocks.count; i++) {
      const FlowBlock *block = &graph->blocks.items[i];
      for (size_t edge = 0; (i == from || reached >> i & 1) && edge < block->successor_count; edge++)
        reached |= 1U << graph->successors.items[block->first_successor + edge] & within;
    }
  }
  return reached;
}

static void check_region(const FlowGraph *graph, uint32_t region, uint32_t parent, uint32_t depth) {
  uint32_t reach[MAX_BLOCKS];
  for (uint32_t i = 0; i < graph->blocks.count; i++) reach[i] = reached_from(graph, i, region);
  for (uint32_t i = 0; i < graph->blocks.count; i++) {
    if (!(region >> i & 1)) continue;
    uint32_t cycle = 0;
    for (uint32_t j = 0; j < graph->blocks.count; j++) cycle |= (reach[i] >> j & reach[j] >> i & 1) << j;
    uint32_t loop = graph->blocks.items[i].loop;
    if (!cycle) {
      assert_int_equal(loop, parent);
      continue;
    }
    while (loop != NO_LOOP && graph->loops.items[loop].parent != parent) loop = graph->loops.items[loop].parent;
    assert_int_not_equal(loop, NO_LOOP);
    assert_int_equal(graph->loops.items[loop].depth, depth);
    assert_true(cycle >> graph->loops.items[loop].header & 1);
    if (graph->loops.items[loop].header == i) check_region(graph, cycle & ~(1U << i), loop, depth + 1);
  }
}

static void loops_are_nested_cycles(void **state) {
  (void)state;
  uint64_t seed = 1;
  for (size_t round = 0; round < ROUNDS; round++) {
    FlowGraph graph = {0};
    uint32_t count = 1 + random_below(&seed, MAX_BLOCKS);
    for (uint32_t i = 0; i < count; i++) {
      FlowBlock block = {.first_successor = graph.successors.count, .successor_count = random_below(&seed, 4)};
      for (size_t edge = 0; edge < block.successor_count; edge++)
        VECTOR_PUSH(&graph.successors, random_below(&seed, count));
      VECTOR_PUSH(&graph.blocks, block);
    }
    flow_find_loops(&graph);
    check_region(&graph, (1U << count) - 1, NO_LOOP, 1);
    flow_graph_free(&graph);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(loops_are_nested_cycles)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
