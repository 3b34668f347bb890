// What is spilled stays as it was, whether or not there is a file for it.
#include "base/spill.h"

#include "unit.h"

enum { PARTS = 60, LARGEST = 3 << 20 };

static size_t bytes_left_in_memory(const char *folder) {
  static uint8_t source[LARGEST + PARTS];
  uint64_t seed = 1;
  for (size_t i = 0; i < sizeof source; i++) source[i] = (uint8_t)random_below(&seed, 256);
  Spill spill = {.folder = memory_format("%s", folder)};
  Packed parts[PARTS];
  for (size_t i = 0; i < PARTS; i++) parts[i] = spill_add(&spill, source + i, i % 7 ? random_below(&seed, LARGEST) : i);
  for (size_t i = 0; i < 2 * (size_t)PARTS; i++) {
    assert_int_equal(memcmp(parts[i % PARTS].bytes, source + i % PARTS, parts[i % PARTS].size), 0);
    spill_done_with(&spill, parts[i % PARTS]);
  }
  size_t in_memory = spill.in_memory;
  spill_free(&spill);
  return in_memory;
}

static void most_goes_to_the_file(void **state) {
  (void)state;
  assert_true(bytes_left_in_memory("/tmp") <= 8 << 20);
}

static void without_a_file_nothing_is_lost(void **state) {
  (void)state;
  assert_true(bytes_left_in_memory("/no/such/folder") > 64 << 20);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(most_goes_to_the_file),
                                     cmocka_unit_test(without_a_file_nothing_is_lost)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
