// Asks for each file's plan once, and looks addresses up in it.
#include "measure/timed_code.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "engine/process.h"

// A private copy of a plan. Its subjects have the addresses of the first mapping that was asked about.
typedef struct {
  RawPlan counts;
  const RawSubject *planned;
  const RawMark *marks;
  const RawArgument *arguments;
  Subject *subjects;
} FilePlan;

typedef struct {
  const FilePlan *plan;
  uint64_t bias;  // an address, less its offset in the file
} MappedPlan;

static const FilePlan no_plan;
static Map plans, mapped_plans;  // by a hash of a file's identity, and by a mapping's id

static bool is_sound(const FilePlan *plan) {
  const RawPlan *counts = &plan->counts;
  for (uint32_t i = 0; i < counts->subject_count; i++) {
    const RawSubject *subject = &plan->planned[i];
    if ((i >= counts->function_count && subject->parent >= i) || subject->argument_count > RAW_MAX_ARGUMENTS ||
        (uint64_t)subject->first_argument + subject->argument_count > counts->argument_count)
      return false;
  }
  for (uint32_t i = 0; i < counts->mark_count; i++)
    if (plan->marks[i].subject >= counts->subject_count) return false;
  return counts->function_count <= counts->subject_count;
}

static const Subject *mark_at(const FilePlan *plan, uint64_t offset) {
  const RawMark *found = bsearch(&offset, plan->marks, plan->counts.mark_count, sizeof *found, raw_compare_offsets);
  return found ? &plan->subjects[found->subject] : NULL;
}

static void make_subjects(FilePlan *plan, uint32_t mapping, uint64_t bias) {
  plan->subjects = memory_zeroed(plan->counts.subject_count, sizeof(Subject));
  for (uint32_t i = 0; i < plan->counts.subject_count; i++) {
    const RawSubject *planned = &plan->planned[i];
    bool is_part = i >= plan->counts.function_count;
    const Subject *parent = is_part ? &plan->subjects[planned->parent] : NULL;
    plan->subjects[i] = (Subject){.address = planned->offset + bias,
                                  .mapping = mapping,
                                  .timed = planned->timed,
                                  .parent = parent,
                                  .function = is_part ? parent->function : &plan->subjects[i],
                                  .first = is_part ? NULL : mark_at(plan, planned->offset),
                                  .depth = is_part ? parent->depth + 1 : 0,
                                  .argument_count = planned->argument_count,
                                  .arguments = plan->arguments + planned->first_argument};
  }
}

// NULL if the answer is not a plan.
static FilePlan *copy_plan(const RawPlan *answer, size_t size) {
  RawPlan counts = *answer;
  if (size != sizeof counts + counts.subject_count * sizeof(RawSubject) + counts.mark_count * sizeof(RawMark) +
                  counts.argument_count * sizeof(RawArgument))
    return NULL;
  FilePlan *plan = memory_zeroed(1, sizeof *plan + size);
  plan->counts = counts;
  plan->planned = memcpy(plan + 1, answer + 1, size - sizeof counts);
  plan->marks = (const RawMark *)(plan->planned + counts.subject_count);
  plan->arguments = (const RawArgument *)(plan->marks + counts.mark_count);
  if (is_sound(plan)) return plan;
  free(plan);
  return NULL;
}

static const FilePlan *ask_for_plan(const CodeFile *file, uint32_t mapping) {
  bool is_program = strcmp(file->path, process_program_path()) == 0;
  if (!is_program && !(run.options & RAW_OPTION_TIME_LIBRARIES)) return &no_plan;
  size_t size;
  const RawPlan *answer = raw_mailbox_ask(&raw, RAW_TOPIC_TIMES, file->path, &file->identity, is_program, &size);
  if (answer && !size) return &no_plan;
  FilePlan *plan = answer ? copy_plan(answer, size) : NULL;
  if (!plan) {
    process_warn(thread_current()->process, true, "nothing in %s is timed, because `census record` did not answer",
                 file->path);
    return &no_plan;
  }
  make_subjects(plan, mapping, file->bias);
  return plan;
}

static const MappedPlan *plan_of(const CodeSpan *span, TargetAddress address) {
  MappedPlan *mapped = map_get_pointer(&mapped_plans, span->id);
  if (mapped) return mapped;
  CodeFile file;
  mapped = memory_zeroed(1, sizeof *mapped);
  mapped->plan = &no_plan;
  if (code_map_file(address, &file)) {
    uint64_t key = hash_bytes(&file.identity, sizeof file.identity);
    if (!map_get(&plans, key)) map_put(&plans, key, (uintptr_t)ask_for_plan(&file, span->id));
    *mapped = (MappedPlan){map_get_pointer(&plans, key), file.bias};
  }
  map_put(&mapped_plans, span->id, (uintptr_t)mapped);
  return mapped;
}

const Subject *timed_function_at(const CodeSpan *span, TargetAddress address) {
  const MappedPlan *mapped = plan_of(span, address);
  const FilePlan *plan = mapped->plan;
  const RawSubject *found = bsearch(&(uint64_t){address - mapped->bias}, plan->planned, plan->counts.function_count,
                                    sizeof *found, raw_compare_offsets);
  return found ? &plan->subjects[found - plan->planned] : NULL;
}

const Subject *timed_mark_at(const CodeSpan *span, TargetAddress address) {
  const MappedPlan *mapped = plan_of(span, address);
  return mark_at(mapped->plan, address - mapped->bias);
}
