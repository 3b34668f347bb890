// Traces overlap, so a branch's counts are summed over every copy that the walk meets.
#include "engine/translate/survey.h"

#include "base/map.h"
#include "base/vector.h"
#include "engine/counters.h"

enum { MAX_SURVEYED_TRACES = 256 };

static Map branches;  // end address to an index in `counts`, plus one
static Map targets;
static Map visited;
static VECTOR(BranchCounts) counts;
static VECTOR(const Unit *) waiting;

void survey_reset(void) {
  map_clear(&branches);
  map_clear(&targets);
  map_clear(&visited);
  counts.count = 0;
}

bool entry_is_hot(const Entry *entry) { return entry && entry->unit && entry_unit(entry)->kind == UNIT_HOT; }

static void enqueue(const Entry *entry) {
  if (!entry->trace || map_get(&visited, entry->trace) || visited.count >= MAX_SURVEYED_TRACES) return;
  map_put(&visited, entry->trace, 1);
  VECTOR_PUSH(&waiting, heap_pointer(entry->trace));
}

static void follow(TargetAddress address) {
  map_put(&targets, address, 1);
  const Entry *entry = entry_find(address);
  if (entry && !entry_is_hot(entry)) enqueue(entry);
}

static void add_counts(TargetAddress end, float executions, float taken) {
  if (!map_get(&branches, end)) {
    VECTOR_PUSH(&counts, (BranchCounts){0});
    map_put(&branches, end, counts.count);
  }
  BranchCounts *sum = &counts.items[map_get(&branches, end) - 1];
  sum->executions += executions;
  sum->taken += taken;
}

static void survey_trace(Thread *thread, const Unit *trace) {
  const uint64_t *values = counter_of(thread, trace->first_counter);
  for (size_t i = 0; i < trace->block_count; i++) {
    if (!values[i]) continue;
    const UnitBlock *block = &trace->blocks[i];
    TargetAddress end = unit_block_address(trace, i) + block->size;
    uint64_t taken = block->flow == FLOW_JUMP ? values[i] : 0;
    if (flow_is_conditional(block->flow) && values[i] > values[i + 1]) taken = values[i] - values[i + 1];
    add_counts(end, (float)values[i], (float)taken);
    if (taken) follow(end + (uint64_t)(int64_t)block->relative);
    bool goes_on = block->flow == FLOW_NONE || flow_is_conditional(block->flow) || flow_is_call(block->flow);
    if (i + 1 == trace->block_count && goes_on && taken < values[i]) follow(end);
  }
}

void survey_from(Thread *thread, const Entry *entry) {
  map_put(&targets, entry->address, 1);
  waiting.count = 0;
  enqueue(entry);
  for (size_t i = 0; i < waiting.count; i++) survey_trace(thread, waiting.items[i]);
}

BranchCounts survey_branch(TargetAddress end) {
  uint64_t index = map_get(&branches, end);
  return index ? counts.items[index - 1] : (BranchCounts){0};
}

bool survey_is_target(TargetAddress address) { return map_get(&targets, address); }

float survey_entries(Thread *thread, const Entry *entry) {
  return entry->trace ? (float)*counter_of(thread, ((const Unit *)heap_pointer(entry->trace))->first_counter) : 0;
}
