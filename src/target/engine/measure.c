// The list of measures.
#include "engine/measure.h"

#include <assert.h>

const Measure *measures[MAX_MEASURES + 1];
const Measure *time_measure, *place_measure, *host_measure, *model_measure;
bool measures_follow_memory, measures_await_end, measures_follow_syscalls;
bool measures_emit_before, measures_emit_after;

void measure_add(const Measure *measure) {
  size_t count = 0;
  while (measures[count]) count++;
  assert(count < MAX_MEASURES);
  measures[count] = measure;
  if (measure->pause) time_measure = measure;
  if (measure->note) place_measure = measure;
  measures_await_end |= measure->process_ending != NULL;
  measures_follow_memory |= measure->memory_mapped != NULL;
  if (measure->faulted) host_measure = measure;
  if (measure->emit_certain) model_measure = measure;
  measures_follow_syscalls |= measure->syscall_returned != NULL;
  measures_emit_before |= measure->emit_before || measure->emit_certain;
  measures_emit_after |= measure->emit_after != NULL;
}
