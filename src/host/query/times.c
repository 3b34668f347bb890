// Adds up timers, and reads percentiles off their histograms.
#include "query/times.h"

#include <sys/param.h>

static uint64_t add_saturating(uint64_t left, uint64_t right) {
  return MIN(MIN(left, PROFILE_MAX_COUNT) + MIN(right, PROFILE_MAX_COUNT), PROFILE_MAX_COUNT);
}

// The key at which the sum is, or would go.
static uint64_t key_of(const TimeSums *sums, uint32_t function, uint64_t address) {
  uint64_t key = address ^ (uint64_t)function << 40;
  for (uint64_t number; (number = map_get(&sums->numbers, key)); key++)
    if (sums->all.items[number - 1].function == function && sums->all.items[number - 1].address == address) break;
  return key;
}

const TimeSum *times_find(const TimeSums *sums, uint32_t function, uint64_t address) {
  uint64_t number = map_get(&sums->numbers, key_of(sums, function, address));
  return number ? &sums->all.items[number - 1] : NULL;
}

// Returns the sum's index plus one.
static uint32_t add_timer(TimeSums *sums, const ProfileTimer *timer, uint64_t address) {
  VECTOR_RESERVE(&sums->all, sums->all.count + 1);
  uint64_t key = key_of(sums, timer->function, address);
  if (!map_get(&sums->numbers, key)) {
    sums->all.items[sums->all.count++] = (TimeSum){.function = timer->function, .address = address};
    map_put(&sums->numbers, key, sums->all.count);
  }
  uint32_t number = (uint32_t)map_get(&sums->numbers, key);
  TimeSum *sum = &sums->all.items[number - 1];
  if (timer->histogram.size && (!sum->histogram.count || timer->min_ns < sum->min_ns)) sum->min_ns = timer->min_ns;
  sum->max_ns = MAX(sum->max_ns, timer->max_ns);
  sum->count = add_saturating(sum->count, timer->count);
  sum->time_ns = add_saturating(sum->time_ns, timer->time_ns);
  sum->self_time_ns = add_saturating(sum->self_time_ns, timer->self_time_ns);
  TimeBucket bucket;
  for (Unpacker buckets = unpack(timer->histogram); bucket_unpack(&buckets, &bucket);)
    VECTOR_PUSH(&sum->histogram, bucket);
  return number;
}

static int compare_buckets(const void *left_item, const void *right_item) {
  const TimeBucket *left = left_item, *right = right_item;
  return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

static bool is_chosen(const ProfileTimer *timer, const Selection *selection, TimerKind kind) {
  return timer->kind == kind && selection->scopes[timer->scope] &&
         (kind == TIMER_PATH || selection->functions[timer->function]);
}

TimeSums times_sum(const Profile *profile, const Selection *selection, TimerKind kind) {
  TimeSums sums = {0};
  VECTOR_EACH(timer, &profile->timers) if (is_chosen(timer, selection, kind)) add_timer(&sums, timer, timer->address);
  VECTOR_EACH(sum, &sums.all) VECTOR_SORT(&sum->histogram, compare_buckets);
  return sums;
}

// The profile has one block where the binary has two if no branch to the second ever ran.
uint32_t *times_sum_blocks(const Profile *profile, const Selection *selection, TimeSums *sums) {
  uint32_t *numbers = memory_zeroed(profile->blocks.count, sizeof *numbers);
  *sums = (TimeSums){0};
  VECTOR_EACH(timer, &profile->timers) {
    if (!is_chosen(timer, selection, TIMER_BLOCK)) continue;
    uint32_t block = profile_block_at(profile, &profile->functions.items[timer->function], timer->address);
    if (block != PROFILE_NONE) numbers[block] = add_timer(sums, timer, profile->blocks.items[block].address);
  }
  return numbers;
}

void times_free_sums(TimeSums *sums) {
  VECTOR_EACH(sum, &sums->all) VECTOR_FREE(&sum->histogram);
  VECTOR_FREE(&sums->all);
  map_free(&sums->numbers);
}

uint64_t times_percentile(const TimeSum *sum, unsigned percent) {
  unsigned __int128 total = 0, seen = 0;
  VECTOR_EACH(bucket, &sum->histogram) total += bucket->count;
  const TimeBucket *reached = sum->histogram.items;
  while ((seen += reached->count) * 100 < total * percent) reached++;
  return MIN(MAX(reached->time_ns, sum->min_ns), sum->max_ns);
}

void times_set_totals(Row *row, size_t first_column, const TimeSum *sum) {
  if (!sum) return;
  row_set_number(row, first_column, sum->time_ns);
  row_set_number(row, first_column + 1, sum->self_time_ns);
}

void times_set_spread(Row *row, size_t first_column, const TimeSum *sum) {
  if (!sum || !sum->histogram.count) return;
  const uint64_t values[TIME_SPREAD_COLUMN_COUNT] = {sum->min_ns, times_percentile(sum, 50), times_percentile(sum, 90),
                                                     times_percentile(sum, 99), sum->max_ns};
  for (size_t i = 0; i < COUNT_OF(values); i++) row_set_number(row, first_column + i, values[i]);
}
