// The map against a list of ranges, in seeded random runs at scales from bytes to terabytes.
#include "base/object_map.h"

#include "unit.h"

enum { STEPS = 1500, PROBES = 40 };

static uint64_t state;
static ObjectRange model[STEPS];  // in the order of their adding; `end` is 0 once one is gone
static size_t model_count;

static uint64_t below(uint64_t limit) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (state >> 17) % limit;
}

static bool holds(const ObjectRange *outer, uint64_t start, uint64_t end) {
  return outer->start <= start && end <= outer->end;
}

// The latest is the innermost, since any earlier one that overlaps it holds it.
static uint32_t model_find(uint64_t address) {
  for (size_t i = model_count; i--;)
    if (holds(&model[i], address, address + 1)) return model[i].object;
  return 0;
}

static void model_remove(size_t index) {
  ObjectRange gone = model[index];
  for (size_t i = index; i < model_count; i++)
    if (holds(&gone, model[i].start, model[i].end)) model[i].end = 0;
}

static void model_add(uint64_t start, uint64_t end) {
  for (size_t i = 0; i < model_count; i++)
    if (model[i].start < end && start < model[i].end && !holds(&model[i], start, end)) model_remove(i);
  model[model_count] = (ObjectRange){start, end, .object = (uint32_t)model_count + 1};
  model_count++;
}

// The latest span that was given out.
static struct {
  uint64_t start, end;
  ObjectRange range;
  size_t index;
} promise;

static void check_promise(const ObjectMap *map, uint64_t address) {
  if (address >= promise.start && address < promise.end && map->ranges[promise.index].version == promise.range.version)
    assert_int_equal(promise.range.object, model_find(address));
}

static void probe(ObjectMap *map, uint64_t address) {
  assert_int_equal(object_map_find(map, address)->object, model_find(address));
  size_t size = 1 + below(40), run = size;
  const ObjectRange *guess = object_map_guess(map, address, size);
  for (size_t i = 0; guess && i < size; i++) assert_int_equal(guess->object, model_find(address + i));
  check_promise(map, address);
  if (guess && !below(30)) {
    promise.range = *guess;
    promise.index = (size_t)(guess - map->ranges);
    if (!object_map_span(map, guess, address, &promise.start, &promise.end)) promise.end = 0;
    if (promise.end) assert_in_range(address, promise.start, promise.end - 1);
    check_promise(map, promise.start);
    check_promise(map, promise.end - 1);
  }
  uint32_t object = object_map_find_run(map, address, &run)->object;
  assert_in_range(run, 1, size);
  for (size_t i = 0; i < run; i++) assert_int_equal(object, model_find(address + i));
}

static void run(uint64_t span) {
  const uint64_t base = 0x7f0000000000 - span / 2;
  ObjectMap *map = object_map_new();
  static ObjectMap view;
  view = (ObjectMap){0};
  object_map_open_view(map, &view);
  state = span;
  model_count = promise.end = 0;
  for (int step = 0; step < STEPS; step++) {
    size_t index = model_count ? model_count - 1 - below(model_count < 20 ? model_count : 20) : 0;
    if (model_count && model[index].end && !below(3)) {
      object_map_remove(map, model[index].start, model[index].end, model[index].object);
      model_remove(index);
    } else {
      uint64_t start = (base + below(span)) & -((uint64_t)1 << below(3) * 4),
               end = start + 1 + below(1 + (span >> below(12)));
      object_map_add(map, start, end, (uint32_t)model_count + 1);
      model_add(start, end);
    }
    for (int i = 0; i < PROBES / 4; i++) {
      const ObjectRange *near = &model[model_count - 1 - below(model_count < 30 ? model_count : 30)];
      probe(below(2) ? map : &view, (below(2) || !near->end ? near->start : near->end) + below(PROBES) - PROBES / 2);
    }
  }
  object_map_close_view(&view);
}

static void agrees_with_a_list(void **unused) {
  (void)unused;
  for (int bits = 8; bits <= 40; bits += 4) run((uint64_t)1 << bits);
}

static void knows_nothing_beyond_user_space(void **unused) {
  (void)unused;
  ObjectMap *map = object_map_new();
  object_map_add(map, 0x1000, UINT64_MAX, 1);
  assert_int_equal(object_map_find(map, 0x1000)->object, 0);
  assert_int_equal(object_map_find(map, UINT64_MAX)->object, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_a_list),
                                     cmocka_unit_test(knows_nothing_beyond_user_space)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
