// Each kind of miss is a metric of the tool "data".
#include "measure/access/misses.h"

#include "engine/callout.h"
#include "measure/access/charges.h"
#include "measure/access/stream.h"

static const struct {
  const char *name;
  Events events;
} MISSES[] = {{"data_l1d_misses", L1D_MISSES},
              {"data_l2_misses", L2_MISSES},
              {"data_ll_misses", LL_MISSES},
              {"data_tlb_misses", 1 << EVENT_TLB_MISS}};
static CensusMetric miss_metrics[COUNT_OF(MISSES)];

void misses_start(void) {
  for (size_t i = 0; i < COUNT_OF(MISSES); i++)
    miss_metrics[i] = charges_define("data", &(CensusMetricInfo){.name = MISSES[i].name});
}

void misses_charge(Thread *thread, TargetAddress instruction, uint32_t mapping, TargetAddress address, Events events) {
  Stream *stream = thread->accesses;
  if (!stream->is_counted) return;
  callout_lock(thread);
  stream_follow_tree(stream);
  CensusFinding finding = {
      .context = contexts_at(&stream->paths, room_cells(thread)->root.running, windows_place(instruction, mapping)),
      .object = census_object_at(address)};
  for (size_t i = 0; i < COUNT_OF(MISSES); i++) {
    finding.metric = miss_metrics[i];
    if (events & MISSES[i].events) charges_add_to_object(&finding, 1);
  }
  callout_unlock(thread);
}
