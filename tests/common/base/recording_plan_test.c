// A plan survives being kept as words.
#include "base/recording_plan.h"

#include "unit.h"

static void any_plan_is_read_back_from_its_words(void **state) {
  (void)state;
  const Option *const tables[] = {plan_counting_options,   plan_heap_options,    plan_access_options,
                                  plan_steadiness_options, plan_region_options,  plan_timing_options,
                                  plan_probe_options,      plan_coverage_options};
  uint64_t seed = 1;
  for (int round = 0; round < 2000; round++) {
    RecordingPlan plan = {.labels = (unsigned)random_below(&seed, 16) << 1};
    for (size_t i = 0; i < COUNT_OF(tables); i++) EACH_OPTION(option, tables[i]) {
        if (!(option->traits & OPTION_KEPT) || random_below(&seed, 4)) continue;
        const char *text = option->choices ? option->choices((unsigned)random_below(&seed, 2))
                           : option->value ? "7"
                                           : NULL;
        assert_true(option_store(option, &plan, text, &(Error){0}));
      }
    recording_plan_settle(&plan);
    Words words = {0};
    Arena arena = {0};
    VECTOR_PUSH(&words, "--only-in=--flat");
    recording_plan_spell(&plan, &words, &arena);
    RecordingPlan read = recording_plan_read(words.items, words.count);
    assert_memory_equal(&read, &plan, offsetof(RecordingPlan, times_libraries));
    assert_true(read.coverage == plan.coverage && read.cpu == plan.cpu && read.labels == plan.labels);
    VECTOR_FREE(&words);
    arena_free(&arena);
  }
}

static void options_imply_others(void **state) {
  (void)state;
  RecordingPlan plan = recording_plan_read((const char *[]){"--flat", "--data", "--trace"}, 3);
  assert_true(plan.heap && !plan.flat && plan.keeps_allocator_calls && !plan.is_timed);
  plan = recording_plan_read((const char *[]){"--coverage=block", "--trace", "--heapish"}, 3);
  assert_true(plan.probe && plan.is_timed && plan.keeps_calls && !plan.heap);
  assert_false(recording_plan_is_within(&plan, &(RecordingPlan){.probe = true, .trace = true}));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_plan_is_read_back_from_its_words),
      cmocka_unit_test(options_imply_others),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
