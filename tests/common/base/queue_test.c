// A queue gives back all that it was given, in order.
#include "base/queue.h"

#include "unit.h"

static void takes_the_highest_key_first(void **state) {
  (void)state;
  enum { COUNT = 5000 };
  uint64_t seed = 1;
  Queue queue = {0};
  for (uint32_t i = 0; i < COUNT; i++) queue_add(&queue, (QueueItem){random_below(&seed, 100), i});
  QueueItem last = queue_take(&queue);
  for (int i = 1; i < COUNT; i++) {
    QueueItem next = queue_take(&queue);
    assert_true(next.key < last.key || (next.key == last.key && next.index > last.index));
    last = next;
  }
  assert_int_equal(queue.count, 0);
  VECTOR_FREE(&queue);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(takes_the_highest_key_first)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
