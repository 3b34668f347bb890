// The timers' arithmetic, on a clock that the test turns, against a model that charges each tick by brute force.
#include "runtime/timers.h"

#include "base/arena.h"
#include "base/memory.h"
#include "unit.h"

enum { FUNCTIONS = 5, STACKS = 3, MAX_DEPTH = 12, STEPS = 20000, MAX_ROOMS = 64 };

static Arena arena;
static uint8_t *rooms[MAX_ROOMS];
static size_t room_count;

static void *new_memory(Timers *timers, size_t size) {
  (void)timers;
  return arena_allocate(&arena, size);
}

static void *new_items(Timers *timers, size_t size) {
  return rooms[room_count++] = new_memory(timers, size + sizeof(uint64_t));
}

static Span *resize_spans(Timers *timers, Span *spans, size_t count) {
  (void)timers;
  return memory_resize(spans, count, sizeof *spans);
}

static const TimerHost host = {.new_items = new_items, .new_memory = new_memory, .resize_spans = resize_spans};

typedef struct {
  size_t depth;
  size_t functions[MAX_DEPTH];
  uint64_t ticks[MAX_DEPTH];
  SpanStack suspended;
} ModelStack;

typedef struct {
  ModelStack stacks[STACKS], *running;
  RawTimer expected[FUNCTIONS];
  Timeable timeables[FUNCTIONS];
  Timers timers;
} Model;

static void pass_time(Model *model, uint64_t ticks, uint64_t hidden_ticks) {
  timers_pause(&model->timers, model->timers.head->last_reading + ticks + hidden_ticks, hidden_ticks, 0);
  ModelStack *stack = model->running;
  bool is_open[FUNCTIONS] = {0};
  for (size_t i = 0; i < stack->depth; i++) {
    stack->ticks[i] += ticks;
    is_open[stack->functions[i]] = true;
  }
  for (size_t i = 0; i < FUNCTIONS; i++) model->expected[i].ticks += is_open[i] ? ticks : 0;
  if (stack->depth) model->expected[stack->functions[stack->depth - 1]].self_ticks += ticks;
}

static void enter(Model *model, size_t function) {
  ModelStack *stack = model->running;
  timers_enter(&model->timers, &model->timeables[function], stack->depth, 0, NULL);
  stack->functions[stack->depth] = function;
  stack->ticks[stack->depth++] = 0;
  model->expected[function].count++;
}

static void leave(Model *model, size_t depth) {
  timers_leave(&model->timers, depth);
  for (ModelStack *stack = model->running; stack->depth > depth;) {
    RawTimer *expected = &model->expected[stack->functions[--stack->depth]];
    if (stack->ticks[stack->depth] > expected->most_ticks) expected->most_ticks = stack->ticks[stack->depth];
  }
}

static void switch_to(Model *model, ModelStack *next) {
  if (next == model->running) return;
  model->running->suspended = timers_switch(&model->timers, next->suspended);
  model->running = next;
}

static void check_items(const Model *model) {
  uint64_t calls = 0, in_histograms = 0, timers = 0;
  for (size_t i = 0; i < room_count; i++)
    for (const uint8_t *at = rooms[i]; ((const RawItem *)at)->size; at += ((const RawItem *)at)->size) {
      const RawTimer *timer = (const RawTimer *)at;
      for (size_t bucket = 0; timer->item.kind == RAW_ITEM_ROW && bucket < RAW_ROW_BUCKETS; bucket++)
        in_histograms += ((const RawTimeRow *)at)->counts[bucket];
      if (timer->item.kind != RAW_ITEM_TIMER) continue;
      const RawTimer *expected = &model->expected[timer->address];
      assert_int_equal(timer->count, expected->count);
      assert_int_equal(timer->ticks, expected->ticks);
      assert_int_equal(timer->self_ticks, expected->self_ticks);
      assert_int_equal(timer->most_ticks, expected->most_ticks);
      calls += timer->count;
      timers++;
    }
  assert_int_equal(timers, FUNCTIONS);
  assert_int_equal(in_histograms, calls);
}

static void random_calls_on_several_stacks(void **state) {
  (void)state;
  static Model model = {.timers.host = &host, .running = model.stacks};
  for (size_t i = 0; i < FUNCTIONS; i++) model.timeables[i] = (Timeable){.address = i, .function = &model.timeables[i]};
  timers_begin_series(&model.timers, 0);
  uint64_t seed = 1;
  for (int step = 0; step < STEPS; step++) {
    pass_time(&model, random_below(&seed, 1000), random_below(&seed, 50));
    uint64_t choice = random_below(&seed, 8);
    if (choice == 0)
      switch_to(&model, &model.stacks[random_below(&seed, STACKS)]);
    else if (choice < 6 && model.running->depth < MAX_DEPTH)
      enter(&model, random_below(&seed, FUNCTIONS));
    else
      leave(&model, random_below(&seed, model.running->depth + 1));
  }
  for (size_t i = 0; i < STACKS; i++) {
    switch_to(&model, &model.stacks[i]);
    leave(&model, 0);
  }
  check_items(&model);
}

static void a_bucket_is_near_its_values(void **state) {
  (void)state;
  uint64_t seed = 2;
  for (int i = 0; i < STEPS; i++) {
    uint64_t ticks = random_next(&seed) >> random_below(&seed, 64), middle = raw_bucket_middle(raw_bucket_of(ticks));
    assert_true(raw_bucket_of(ticks) < RAW_BUCKETS);
    assert_true((middle > ticks ? middle - ticks : ticks - middle) <= ticks / 32);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(random_calls_on_several_stacks),
                                     cmocka_unit_test(a_bucket_is_near_its_values)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
