// Reads a RawPlan.
#include "runtime/subjects.h"

#include "base/search.h"

static const RawSubject *subjects_of(const RawPlan *plan) { return (const RawSubject *)(plan + 1); }
static const RawMark *marks_of(const RawPlan *plan) {
  return (const RawMark *)(subjects_of(plan) + plan->subject_count);
}

const Subject *subjects_at_mark(const RawPlan *plan, const Subject *subjects, uint64_t offset) {
  const RawMark *marks = marks_of(plan);
  size_t found = SEARCH(i, 0, plan->mark_count, marks[i].offset < offset);
  return found < plan->mark_count && marks[found].offset == offset ? &subjects[marks[found].subject] : NULL;
}

void subjects_make(const RawPlan *plan, uint32_t mapping, uint64_t bias, Subject *subjects) {
  const RawArgument *arguments = (const RawArgument *)(marks_of(plan) + plan->mark_count);
  for (uint32_t i = 0; i < plan->subject_count; i++) {
    const RawSubject *planned = &subjects_of(plan)[i];
    bool is_part = i >= plan->function_count;
    const Subject *parent = is_part ? &subjects[planned->parent] : NULL;
    subjects[i] = (Subject){.address = planned->offset + bias,
                            .mapping = mapping,
                            .timed = planned->timed,
                            .parent = parent,
                            .function = is_part ? parent->function : &subjects[i],
                            .first = is_part ? NULL : subjects_at_mark(plan, subjects, planned->offset),
                            .depth = is_part ? parent->depth + 1 : 0,
                            .argument_count = planned->argument_count,
                            .arguments = arguments + planned->first_argument};
  }
}
