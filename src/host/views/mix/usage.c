// Turns counts of blocks into counts of classes.
#include "views/mix/usage.h"

#include "profile/counts.h"

Usage usage_new(const ClassifiedCode *classified) {
  return (Usage){.classified = classified, .uses = memory_zeroed(classified->classes.count, sizeof(ClassUse))};
}

void usage_copy(Usage *to, const Usage *from) {
  VECTOR_EACH(class, &from->used) {
    to->uses[*class] = from->uses[*class];
    VECTOR_PUSH(&to->used, *class);
  }
}

void usage_clear(Usage *usage) {
  VECTOR_EACH(class, &usage->used) usage->uses[*class] = (ClassUse){0};
  usage->used.count = 0;
}

void usage_free(Usage *usage) {
  free(usage->uses);
  VECTOR_FREE(&usage->used);
}

// The caller must make the result nonzero.
static ClassUse *use_of(Usage *usage, uint32_t class) {
  ClassUse *use = &usage->uses[class];
  if (!(use->executions | use->in_code | use->repetitions | use->true_predicates)) VECTOR_PUSH(&usage->used, class);
  return use;
}

// Steps over the instruction.
static bool is_chosen(const Usage *usage, size_t block, uint32_t class, uint64_t *offset) {
  const ProfileBlock *code = &usage->classified->profile->blocks.items[block];
  if (!usage->selection || !selection_splits(usage->selection, code->function)) return true;
  uint64_t address = code->address + *offset;
  *offset += usage->classified->classes.items[class].length;
  return selection_has_code(usage->selection, code->function, address);
}

void usage_add_code(Usage *usage, size_t function) {
  const ProfileFunction *owner = &usage->classified->profile->functions.items[function];
  for (size_t block = owner->first_block; block < owner->first_block + owner->block_count; block++) {
    ClassList list = classified_block(usage->classified, block);
    for (uint64_t i = 0, offset = 0; i < list.count; i++) {
      if (!is_chosen(usage, block, list.items[i], &offset)) continue;
      ClassUse *use = use_of(usage, list.items[i]);
      use->in_code++;
      use->reached++;
    }
  }
  if (usage->selection && !usage->selection->functions[function]) return;
  ClassList unrun = classified_unrun(usage->classified, function);
  for (size_t i = 0; i < unrun.count; i++) use_of(usage, unrun.items[i])->in_code++;
}

void usage_add_block(Usage *usage, size_t block, uint64_t executions) {
  ClassList list = classified_block(usage->classified, block);
  for (uint64_t i = 0, offset = 0; executions && i < list.count; i++)
    if (is_chosen(usage, block, list.items[i], &offset)) use_of(usage, list.items[i])->executions += executions;
}

void usage_add_tally(Usage *usage, size_t tally, uint64_t count) {
  const ProfileTally *subject = &usage->classified->profile->tallies.items[tally];
  uint32_t class = classified_tally_class(usage->classified, subject);
  if (!count || class == PROFILE_NONE) return;
  if (subject->kind == TALLY_REP_ITERATIONS) use_of(usage, class)->repetitions += count;
  if (subject->kind == TALLY_PREDICATE_TRUE) use_of(usage, class)->true_predicates += count;
}

void usage_add_scope(Usage *usage, const ProfileScope *scope, const Selection *selection) {
  const ProfileBlock *blocks = usage->classified->profile->blocks.items;
  for (CountReader reader = counts_read(scope->blocks); counts_next(&reader);)
    if (!selection || selection_touches(selection, blocks[reader.count.index].function))
      usage_add_block(usage, reader.count.index, reader.count.count);
  for (CountReader reader = counts_read(scope->tallies); counts_next(&reader);)
    if (!selection || selection->tallies[reader.count.index])
      usage_add_tally(usage, reader.count.index, reader.count.count);
}

void amounts_add(Amounts *amounts, const Usage *usage, uint32_t index) {
  const InstructionClass *class = &usage->classified->classes.items[index];
  const ClassUse *use = &usage->uses[index];
  uint64_t accesses = class->traits & CLASS_REP ? use->repetitions : use->executions;
  amounts->instructions += use->executions;
  amounts->static_instructions += use->in_code;
  amounts->reached += use->reached;
  amounts->flops += use->executions * class->flops;
  amounts->static_flops += use->in_code * class->flops;
  amounts->bytes_read += accesses * class->read_size * class->read_count;
  amounts->bytes_written += accesses * class->write_size;
  amounts->repetitions += use->repetitions;
  amounts->predicated += class->traits & CLASS_PREDICATED ? use->executions : 0;
  amounts->true_predicates += use->true_predicates;
  amounts->traits |= class->traits;
}

Amounts amounts_of_all(const Usage *usage) {
  Amounts amounts = {0};
  VECTOR_EACH(class, &usage->used) amounts_add(&amounts, usage, *class);
  return amounts;
}
