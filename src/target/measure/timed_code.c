// Asks for each file's plan once, and looks addresses up in it.
#include "measure/timed_code.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"
#include "runtime/timeables.h"

// A private copy of a plan. Its timeables have the addresses of the first mapping that was asked about.
typedef struct {
  const RawTimeable *planned;
  const RawMark *marks;
  Timeable *timeables;
  RawPlan counts;  // last: the rest of the plan follows
} FilePlan;

typedef struct {
  const FilePlan *plan;  // or NULL
  uint64_t bias;         // an address, less its offset in the file
} MappedPlan;

static const FilePlan no_plan;
static Map plans;              // by a hash of a file's identity
KEPT static Map mapped_plans;  // by a mapping's id

static bool is_sound(const FilePlan *plan) {
  const RawPlan *counts = &plan->counts;
  for (uint32_t i = 0; i < counts->timeable_count; i++) {
    const RawTimeable *timeable = &plan->planned[i];
    if ((i >= counts->function_count && timeable->parent >= i) || timeable->argument_count > RAW_MAX_ARGUMENTS ||
        (uint64_t)timeable->first_argument + timeable->argument_count > counts->argument_count)
      return false;
  }
  for (uint32_t i = 0; i < counts->mark_count; i++)
    if (plan->marks[i].timeable >= counts->timeable_count) return false;
  return counts->function_count <= counts->timeable_count;
}

// NULL if the answer is not a plan.
static FilePlan *copy_plan(const RawPlan *answer, size_t size) {
  RawPlan counts = *answer;
  if (size != sizeof counts + counts.timeable_count * sizeof(RawTimeable) + counts.mark_count * sizeof(RawMark) +
                  counts.argument_count * sizeof(RawArgument))
    return NULL;
  FilePlan *plan = memory_zeroed(1, sizeof *plan + size);
  plan->counts = counts;
  plan->planned = memcpy(plan + 1, answer + 1, size - sizeof counts);
  plan->marks = (const RawMark *)(plan->planned + counts.timeable_count);
  if (is_sound(plan)) return plan;
  free(plan);
  return NULL;
}

static const FilePlan *ask_for_plan(const CodeFile *file, TargetAddress address, uint32_t mapping) {
  size_t size;
  const RawPlan *answer = code_map_ask(address, RAW_TOPIC_TIMES, &size);
  if (answer && !size) return &no_plan;
  FilePlan *plan = answer ? copy_plan(answer, size) : NULL;
  if (!plan) {
    code_map_disown(address);
    process_warn(thread_current()->process, RAW_GAP_TIMES,
                 "nothing in %s is timed, because `census record` did not answer", file->path);
    return &no_plan;
  }
  plan->timeables = memory_zeroed(plan->counts.timeable_count, sizeof(Timeable));
  timeables_make(&plan->counts, mapping, file->bias, plan->timeables);
  return plan;
}

static const MappedPlan *plan_of(const CodeSpan *span, TargetAddress address) {
  MappedPlan *mapped = map_get_pointer(&mapped_plans, span->id);
  if (mapped) return mapped;
  CodeFile file;
  mapped = memory_zeroed(1, sizeof *mapped);
  if (code_map_file(address, &file) && (run.plan.times_libraries || strcmp(file.path, process_program_path()) == 0)) {
    uint64_t key = hash_bytes(&file.identity, sizeof file.identity);
    if (map_get(&plans, key))
      code_map_disown(address);  // a later process may not have the mapping that the timeables name
    else
      map_put(&plans, key, (uintptr_t)ask_for_plan(&file, address, span->id));
    const FilePlan *plan = map_get_pointer(&plans, key);
    *mapped = (MappedPlan){plan == &no_plan ? NULL : plan, file.bias};
  }
  map_put(&mapped_plans, span->id, (uintptr_t)mapped);
  return mapped;
}

const Timeable *timed_function_at(const CodeSpan *span, TargetAddress address) {
  const MappedPlan *mapped = plan_of(span, address);
  const FilePlan *plan = mapped->plan;
  if (!plan) return NULL;
  const RawTimeable *found = bsearch(&(uint64_t){address - mapped->bias}, plan->planned, plan->counts.function_count,
                                     sizeof *found, raw_compare_offsets);
  return found ? &plan->timeables[found - plan->planned] : NULL;
}

const Timeable *timed_mark_at(const CodeSpan *span, TargetAddress address) {
  const MappedPlan *mapped = plan_of(span, address);
  if (!mapped->plan) return NULL;
  return timeables_at_mark(&mapped->plan->counts, mapped->plan->timeables, address - mapped->bias);
}
