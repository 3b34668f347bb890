// Cancelling cycles, on flows that are built from known paths and cycles.
#include "query/flow_laps.h"

#include "unit.h"

enum { NODES = 12, ROUNDS = 500 };

static void counts_the_laps_of_a_loop_that_is_left_and_entered_again(void **state) {
  (void)state;
  FlowEdge items[] = {{0, 1, 1}, {1, 2, 10}, {2, 3, 7}, {3, 1, 10}};
  assert_int_equal(flow_take_laps(&(FlowEdges){items, COUNT_OF(items), 0}, 4), 7);
}

static void adds_up_nested_loops(void **state) {
  (void)state;
  FlowEdge items[] = {{0, 1, 3}, {1, 1, 12}, {1, 2, 3}, {2, 0, 2}};
  assert_int_equal(flow_take_laps(&(FlowEdges){items, COUNT_OF(items), 0}, 3), 14);
}

static void add_balances(const FlowEdges *edges, int64_t sign, int64_t *balances) {
  VECTOR_EACH(edge, edges) {
    balances[edge->from] -= sign * (int64_t)edge->flow;
    balances[edge->to] += sign * (int64_t)edge->flow;
  }
}

// Without a cycle, no path is longer than the number of nodes.
static void assert_acyclic(const FlowEdges *edges) {
  unsigned lengths[NODES] = {0};
  for (size_t pass = 0; pass <= NODES; pass++) VECTOR_EACH(edge, edges) {
      if (edge->flow && lengths[edge->to] <= lengths[edge->from]) lengths[edge->to] = lengths[edge->from] + 1;
    }
  for (size_t i = 0; i < NODES; i++) assert_true(lengths[i] < NODES);
}

static void leaves_no_cycle_and_every_balance(void **state) {
  (void)state;
  unsigned seed = 5;
  for (size_t round = 0; round < ROUNDS; round++) {
    FlowEdges edges = {0};
    for (int left = rand_r(&seed) % 40; left; left--)
      VECTOR_PUSH(&edges, (FlowEdge){rand_r(&seed) % NODES, rand_r(&seed) % NODES, rand_r(&seed) % 9});
    int64_t balances[NODES] = {0};
    add_balances(&edges, 1, balances);
    flow_take_laps(&edges, NODES);
    add_balances(&edges, -1, balances);
    for (size_t i = 0; i < NODES; i++) assert_int_equal(balances[i], 0);
    assert_acyclic(&edges);
    VECTOR_FREE(&edges);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(counts_the_laps_of_a_loop_that_is_left_and_entered_again),
      cmocka_unit_test(adds_up_nested_loops),
      cmocka_unit_test(leaves_no_cycle_and_every_balance),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
