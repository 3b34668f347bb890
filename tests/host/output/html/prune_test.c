// Pruning random trees keeps every total, and accounts for every path.
#include "html/prune.h"

#include "unit.h"

enum { TREES = 300, MOST_NODES = 200, PARENT = 0, FRAME, TOTAL, OWN, STRIDE };

static uint32_t same_frame(void *context, uint32_t label) {
  (void)context;
  return label;
}

static json_int_t field(const json_t *nodes, size_t node, size_t index) {
  return json_integer_value(json_array_get(nodes, node * STRIDE + index));
}

// A third of the nodes have no cost of their own. Returns how many have a total, without the root.
static size_t weigh_randomly(Pruning *pruning, uint64_t *seed) {
  size_t weighed = 0;
  for (size_t node = pruning->trie->nodes.count; --node;) {
    pruning->figures[1][node] = random_below(seed, 3) * (random_below(seed, 4) + 1);
    pruning->figures[0][node] += pruning->figures[1][node];
    pruning->figures[0][pruning->trie->nodes.items[node].parent] += pruning->figures[0][node];
    weighed += pruning->figures[0][node] != 0;
  }
  return weighed;
}

static void check_tree(const json_t *tree, size_t weighed, size_t allowed) {
  const json_t *nodes = json_object_get(tree, "nodes");
  json_int_t below[2 * MOST_NODES] = {0}, kept = 0, left_out = 0;
  for (size_t node = json_array_size(nodes) / STRIDE; node--;) {
    bool is_other = field(nodes, node, FRAME) < 0;
    if (is_other)
      left_out -= field(nodes, node, FRAME);
    else
      assert_int_equal(field(nodes, node, TOTAL), field(nodes, node, OWN) + below[node]);
    if (!node) break;
    kept += !is_other;
    assert_true((size_t)field(nodes, node, PARENT) < node);
    below[field(nodes, node, PARENT)] += field(nodes, node, TOTAL);
  }
  assert_int_equal(kept, weighed < allowed ? weighed : allowed);
  assert_int_equal(kept + left_out, weighed);
  assert_int_equal(json_integer_value(json_object_get(tree, "left_out")), left_out);
}

static void totals_stay_intact(void **state) {
  (void)state;
  uint64_t seed = 7;
  for (int i = 0; i < TREES; i++) {
    Trie trie = trie_new(0);
    for (uint64_t adds = random_below(&seed, MOST_NODES); adds > 0; adds--)
      trie_child(&trie, (uint32_t)random_below(&seed, trie.nodes.count), (uint32_t)random_below(&seed, 5));
    Pruning pruning = pruning_new(&trie, 2, same_frame, NULL);
    size_t weighed = weigh_randomly(&pruning, &seed), allowed = random_below(&seed, MOST_NODES);
    json_t *tree = pruning_value(&pruning, allowed);
    check_tree(tree, weighed, allowed);
    json_decref(tree);
    pruning_free(&pruning);
    trie_free(&trie);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(totals_stay_intact)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
