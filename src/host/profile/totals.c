// Derives a profile's totals from its scopes, and checks their packed counts on the way.
#include "profile/counts.h"

static bool add_within_limit(uint64_t *total, uint64_t amount) {
  if (amount > PROFILE_MAX_COUNT - *total) return false;
  *total += amount;
  return true;
}

static bool add_blocks(Profile *profile, ProfileScope *scope) {
  size_t least_index = 0;
  CountReader reader = counts_read(scope->blocks);
  while (counts_next(&reader)) {
    Count count = reader.count;
    if (count.index < least_index || count.index >= profile->blocks.count || count.taken > count.count) return false;
    least_index = (size_t)count.index + 1;
    const ProfileBlock *block = &profile->blocks.items[count.index];
    uint64_t instructions;
    if (__builtin_mul_overflow(count.count, block->instruction_count, &instructions) ||
        !add_within_limit(&profile->run.instructions, instructions))
      return false;
    scope->instructions += instructions;
    profile->functions.items[block->function].instructions += instructions;
  }
  return !reader.unpacker.failed;
}

static bool add_tallies(Profile *profile, const ProfileScope *scope, uint64_t *all_tallies) {
  CountReader reader = counts_read(scope->tallies);
  while (counts_next(&reader)) {
    Count count = reader.count;
    if (count.index >= profile->tallies.count || !add_within_limit(all_tallies, count.count)) return false;
    ProfileTally *tally = &profile->tallies.items[count.index];
    tally->total += count.count;
    if (tally->kind != TALLY_REP_ITERATIONS) continue;
    profile->run.rep_iterations += count.count;
  }
  return !reader.unpacker.failed;
}

static void clear_totals(Profile *profile) {
  profile->run.instructions = profile->run.rep_iterations = 0;
  VECTOR_EACH(module, &profile->modules) module->instructions = 0;
  VECTOR_EACH(function, &profile->functions) function->instructions = 0;
  VECTOR_EACH(process, &profile->processes) process->instructions = 0;
  VECTOR_EACH(thread, &profile->threads) thread->instructions = 0;
  VECTOR_EACH(region, &profile->regions) region->instructions = 0;
  VECTOR_EACH(scope, &profile->scopes) scope->instructions = 0;
  VECTOR_EACH(tally, &profile->tallies) tally->total = 0;
}

bool profile_add_up(Profile *profile) {
  clear_totals(profile);
  uint64_t all_tallies = 0;
  VECTOR_EACH(scope, &profile->scopes) {
    if (!add_blocks(profile, scope) || !add_tallies(profile, scope, &all_tallies)) return false;
    spill_done_with(&profile->spill, scope->blocks);
    profile->processes.items[scope->process].instructions += scope->instructions;
    profile->threads.items[scope->thread].instructions += scope->instructions;
    profile->regions.items[scope->region].instructions += scope->instructions;
  }
  VECTOR_EACH(function, &profile->functions) {
    profile->modules.items[function->module].instructions += function->instructions;
  }
  return true;
}
