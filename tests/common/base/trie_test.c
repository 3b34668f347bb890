// A trie agrees with a map, however much it has to grow.
#include "base/trie.h"

#include "base/map.h"
#include "unit.h"

static void finds_what_was_added(void **state) {
  (void)state;
  uint64_t seed = 1;
  Trie trie = trie_new(0);
  Map expected = {0};
  for (int i = 0; i < 100000; i++) {
    uint32_t parent = (uint32_t)random_below(&seed, trie.nodes.count / 8 + 1),
             label = (uint32_t)random_below(&seed, 16);
    uint64_t key = (uint64_t)parent << 32 | label;
    if (!map_get(&expected, key)) map_put(&expected, key, expected.count + 1);
    uint32_t node = trie_child(&trie, parent, label);
    assert_int_equal(node, map_get(&expected, key));
    assert_int_equal(trie.nodes.items[node].parent, parent);
    assert_int_equal(trie.nodes.items[node].label, label);
  }
  assert_true(trie.nodes.count > 10000);
  map_free(&expected);
  trie_free(&trie);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(finds_what_was_added)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
