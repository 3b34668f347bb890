// Binary search agrees with a scan.
#include "base/search.h"

#include "base/memory.h"
#include "unit.h"

static void finds_what_a_scan_does_in_every_part(void **state) {
  (void)state;
  static const int values[] = {1, 3, 3, 3, 4, 8, 8, 9};
  for (size_t first = 0; first <= COUNT_OF(values); first++) {
    for (size_t end = first; end <= COUNT_OF(values); end++) {
      for (int wanted = 0; wanted <= 10; wanted++) {
        size_t expected = first;
        while (expected < end && values[expected] < wanted) expected++;
        assert_int_equal(SEARCH(i, first, end, values[i] < wanted), expected);
      }
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(finds_what_a_scan_does_in_every_part)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
