// census-engine: the engine, with the measures that the run asked for.
#include "engine/calls/calls.h"
#include "engine/process.h"
#include "engine/start.h"
#include "measure/access/access.h"
#include "measure/access/inserts.h"
#include "measure/cycles/cycles.h"
#include "measure/heap/heap.h"
#include "measure/path_blocks.h"
#include "measure/predicates.h"
#include "measure/regions/regions.h"
#include "measure/regions/stand_in.h"
#include "measure/times.h"

static void add_measures(void) {
  if (run.plan.per_path) measure_add(&PATH_BLOCKS);
  bool follows_accesses = run.plan.data || run.plan.has_tools;
  if (follows_accesses) measure_add(&ACCESS_INSERTS);
  measure_add(regions_measure());
  if (follows_accesses) measure_add(access_measure());
  if (run.plan.per_path) measure_add(&PATH_EMULATIONS);
  if (run.plan.cycles) measure_add(stand_in_gate(cycles_measure()));
  if (run.plan.predicates) measure_add(&PREDICATES);
  if (run.plan.is_timed) measure_add(times_measure());
  if (run.plan.heap) measure_add(heap_measure());
  if (!run.plan.flat) calls_follow();
}

int main(int count, char **arguments) {
  (void)count;
  return engine_main(arguments, add_measures);
}
