// census-engine: the engine, with the measures that the run asked for.
#include "engine/process.h"
#include "engine/reuse/reuse.h"
#include "engine/start.h"
#include "measure/access/access.h"
#include "measure/access/inserts.h"
#include "measure/heap/heap.h"
#include "measure/path_blocks.h"
#include "measure/paths.h"
#include "measure/predicates.h"
#include "measure/regions/regions.h"
#include "measure/times.h"

// The options whose translations depend on nothing but what an image keeps.
enum { REUSABLE_OPTIONS = RAW_OPTION_PATHS };

static void add_measures(void) {
  if (!(run.options & ~REUSABLE_OPTIONS) && !raw.header->triggers.count) reuse_allow();
  if (run.options & RAW_OPTION_PER_PATH) measure_add(&PATH_BLOCKS);
  bool follows_accesses = run.options & (RAW_OPTION_DATA | RAW_OPTION_TOOLS);
  if (follows_accesses) measure_add(&ACCESS_INSERTS);
  measure_add(regions_measure());
  if (follows_accesses) measure_add(access_measure());
  if (run.options & RAW_OPTION_PER_PATH) measure_add(&PATH_EMULATIONS);
  if (run.options & RAW_OPTION_PREDICATES) measure_add(&PREDICATES);
  if (run.options & RAW_OPTION_TIME) measure_add(times_measure());
  if (run.options & RAW_OPTION_HEAP) measure_add(heap_measure());
  if (run.options & RAW_OPTION_PATHS) measure_add(&PATHS);
}

int main(int count, char **arguments) {
  (void)count;
  return engine_main(arguments, add_measures);
}
