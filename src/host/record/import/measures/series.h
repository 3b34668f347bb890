// One thread's times in one region, copied from the raw file and checked: see raw/times.h.
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "raw/reader.h"
#include "raw/times.h"

// Where a RawTimes is. Its items are read last of all, since they keep changing.
typedef struct {
  uint64_t offset;  // of its items
  uint32_t size;    // the same
  uint32_t log;
  uint32_t series, thread, region;
  TargetAddress address;
} TimesPart;

typedef struct {
  const TimesPart *parts;  // by address
  size_t part_count;
  uint8_t **copies;  // of each part's items
  RawTimeHead head;
  VECTOR(RawTimer *) timers;  // in the order of their addresses, as are the calls
  VECTOR(RawTimeRow *) rows;
  VECTOR(RawCall *) calls;
  VECTOR(RawSpan *) open_spans;
  Arena arena;
} Series;

// The parts are those of one series. Borrows them.
Series series_read(RawReader *reader, const TimesPart *parts, size_t part_count);
// The reading from which the time is still owed, without reading the rest.
uint64_t series_last_reading(RawReader *reader, const TimesPart *first);
// Ends the open spans at that reading, as the runtime would have.
void series_close(Series *series, uint64_t reading);
// NULL if there is no timer at the address.
RawTimer *series_timer(const Series *series, TargetAddress address);
void series_free(Series *series);
