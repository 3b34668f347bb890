// Corrects the counts of threads that leave a unit part-way.
#include "engine/cache/cut.h"

#include "base/map.h"
#include "engine/calls/code.h"
#include "engine/counters.h"
#include "engine/measure.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"
#include "engine/reuse/legacy.h"
#include "engine/translate/clock.h"

KEPT static Map cut_counters;

void cuts_forget(void) { map_free(&cut_counters); }

static uint32_t cut_counter(const Unit *unit, const Point *point, uint16_t offset) {
  uint64_t key = (uint64_t)unit->first_counter << 32 | (uint64_t)point->past_body << 31 | point->block << 16 | offset;
  uint64_t known = map_get(&cut_counters, key);
  if (known) return (uint32_t)known - 1;
  uint32_t counter = counters_new(1);
  RawCut *record = raw_writer_reserve(&raw, RAW_CUT, sizeof *record);
  record->counter = counter;
  record->unit = unit->first_counter;
  record->block = point->block;
  record->offset = offset;
  record->past_body = point->past_body;
  raw_writer_publish(&raw, &record->record, sizeof *record);
  if (unit->lasts) legacy_keep(&record->record);
  map_put(&cut_counters, key, (uint64_t)counter + 1);
  return counter;
}

// Gives a frameless callee its frame, and cuts its caller too.
static void cut_caller(Thread *thread, const Unit *unit, uint8_t callee) {
  const Point *caller = unit->points;
  while (caller->kind != POINT_CALLER || caller->detail != callee) caller++;
  ++*counter_of(thread, cut_counter(unit, caller, 0));
  calls_give_frame(thread, caller->owed);
}

TargetAddress unit_cut(Thread *thread, const Unit *unit, const Point *point, size_t distance) {
  uint16_t offset = (uint16_t)(point->offset + (point->kind <= POINT_DIRTY ? distance : 0));
  ++*counter_of(thread, cut_counter(unit, point, offset));
  if (unit->blocks[point->block].callee) cut_caller(thread, unit, unit->blocks[point->block].callee);
  if (clock_is_planned()) clock_settle(thread, unit, point, distance);
  if (point->kind != POINT_BACK_EDGE) MEASURES_TELL(cut, thread, unit, point, offset);
  if (point->kind == POINT_REP)
    *counter_of(thread, unit->first_counter + point->detail) += thread->rep_count - thread->registers.general[RCX];
  return unit_block_address(unit, point->block) + offset;
}
