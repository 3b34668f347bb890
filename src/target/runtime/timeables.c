// Reads a RawPlan.
#include "runtime/timeables.h"

#include "base/search.h"

static const RawTimeable *timeables_of(const RawPlan *plan) { return (const RawTimeable *)(plan + 1); }
static const RawMark *marks_of(const RawPlan *plan) {
  return (const RawMark *)(timeables_of(plan) + plan->timeable_count);
}

const Timeable *timeables_at_mark(const RawPlan *plan, const Timeable *timeables, uint64_t offset) {
  const RawMark *marks = marks_of(plan);
  size_t found = SEARCH(i, 0, plan->mark_count, marks[i].offset < offset);
  return found < plan->mark_count && marks[found].offset == offset ? &timeables[marks[found].timeable] : NULL;
}

void timeables_make(const RawPlan *plan, uint32_t mapping, uint64_t bias, Timeable *timeables) {
  const RawArgument *arguments = (const RawArgument *)(marks_of(plan) + plan->mark_count);
  for (uint32_t i = 0; i < plan->timeable_count; i++) {
    const RawTimeable *planned = &timeables_of(plan)[i];
    bool is_part = i >= plan->function_count;
    const Timeable *parent = is_part ? &timeables[planned->parent] : NULL;
    timeables[i] = (Timeable){.address = planned->offset + bias,
                              .mapping = mapping,
                              .timed = planned->timed,
                              .parent = parent,
                              .function = is_part ? parent->function : &timeables[i],
                              .first = is_part ? NULL : timeables_at_mark(plan, timeables, planned->offset),
                              .depth = is_part ? parent->depth + 1 : 0,
                              .argument_count = planned->argument_count,
                              .arguments = arguments + planned->first_argument};
  }
}
