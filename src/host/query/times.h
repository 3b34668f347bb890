// Times summed over the chosen threads and regions, and the columns that show them.
#pragma once

#include "base/map.h"
#include "profile/times.h"
#include "query/filter.h"

typedef struct {
  uint32_t function;
  uint64_t address;
  uint64_t count;
  uint64_t time_ns, self_time_ns, min_ns, max_ns;
  VECTOR(TimeBucket) histogram;  // by rising time
} TimeSum;

// A zeroed one is empty.
typedef struct {
  VECTOR(TimeSum) all;
  Map numbers;
} TimeSums;

// Of one kind. The caller frees the result.
TimeSums times_sum(const Profile *profile, const Selection *selection, TimerKind kind);
void times_free_sums(TimeSums *sums);

// NULL if it was not timed. The address is the function's own, that of a loop's header, or a path's node.
const TimeSum *times_find(const TimeSums *sums, uint32_t function, uint64_t address);
// For each of the profile's blocks, its index in `sums` plus one, or 0. The caller frees both.
uint32_t *times_sum_blocks(const Profile *profile, const Selection *selection, TimeSums *sums);

// The least time that this percentage of the spans did not exceed, to within 3%. The sum needs a histogram.
uint64_t times_percentile(const TimeSum *sum, unsigned percent);

// Initializers for consecutive columns: two for the totals, and five for the spread.
#define TIME_TOTAL_COLUMNS TIME_COLUMN("time_ns", COLUMN_OF_TIMERS), TIME_COLUMN("self_time_ns", COLUMN_OF_TIMERS)
#define TIME_COLUMN(name, column_traits) \
  { .key = (name), .type = COLUMN_COUNT, .traits = (column_traits) }
#define TIME_SPREAD_COLUMNS(traits)                                                            \
  TIME_COLUMN("min_ns", traits), TIME_COLUMN("p50_ns", traits), TIME_COLUMN("p90_ns", traits), \
      TIME_COLUMN("p99_ns", traits), TIME_COLUMN("max_ns", traits)
enum { TIME_TOTAL_COLUMN_COUNT = 2, TIME_SPREAD_COLUMN_COUNT = 5 };

// Both leave the values absent if `sum` is NULL.
void times_set_totals(Row *row, size_t first_column, const TimeSum *sum);
void times_set_spread(Row *row, size_t first_column, const TimeSum *sum);
