// Ranges agree with an array of flags, through random changes.
#include "base/ranges.h"

#include <string.h>

#include "unit.h"

enum { ADDRESSES = 64, CHANGES = 3000 };

static bool any_set(const bool *flags, uint64_t start, uint64_t end) {
  while (start < end && !flags[start]) start++;
  return start < end;
}

static AddressRange random_range(unsigned *seed, unsigned longest) {
  uint64_t start = 1 + (unsigned)rand_r(seed) % (ADDRESSES - longest);
  return (AddressRange){start, start + 1 + (unsigned)rand_r(seed) % longest};
}

static uint64_t expected_gap(const bool *flags, AddressRange bounds, uint64_t size, uint64_t alignment) {
  for (uint64_t start = bounds.end; start >= bounds.start; start--)
    if (start % alignment == 0 && start + size <= bounds.end && !any_set(flags, start, start + size)) return start;
  return 0;
}

static void agree_with_flags(void **state) {
  (void)state;
  Ranges ranges = {0};
  bool flags[ADDRESSES + 1] = {0};
  unsigned seed = 1;
  for (int i = 0; i < CHANGES; i++) {
    AddressRange range = random_range(&seed, 9), asked = random_range(&seed, 40);
    bool adds = rand_r(&seed) % 2;
    (adds ? ranges_add : ranges_remove)(&ranges, range);
    for (uint64_t at = range.start; at < range.end; at++) flags[at] = adds;

    for (size_t j = 1; j < ranges.count; j++) assert_true(ranges.items[j - 1].end < ranges.items[j].start);
    for (uint64_t at = 0; at < ADDRESSES; at++)
      assert_int_equal(ranges_overlap(&ranges, (AddressRange){at, at + 1}), flags[at]);
    AddressRange part = random_range(&seed, 5);
    assert_int_equal(ranges_hold(&ranges, part), !memchr(flags + part.start, false, part.end - part.start));
    uint64_t size = 1 + (unsigned)rand_r(&seed) % 6, alignment = 1U << rand_r(&seed) % 3;
    assert_int_equal(ranges_find_gap(&ranges, asked, size, alignment), expected_gap(flags, asked, size, alignment));
  }
  VECTOR_FREE(&ranges);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(agree_with_flags)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
