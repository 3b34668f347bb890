// Names system calls, and finds the blocks of the instructions that have tallies.
#include "import/counts/tallies.h"

#include <inttypes.h>
#include <stdio.h>

#include "profile/sums.h"

static const char *const names_64[] = {
#include "syscall_names_64.inc"
};

static const char *const names_32[] = {
#include "syscall_names_32.inc"
};

static const char *syscall_name(TallyKind kind, uint64_t number, Arena *arena) {
  const char *const *names = kind == TALLY_SYSCALL ? names_64 : names_32;
  if (number < (kind == TALLY_SYSCALL ? COUNT_OF(names_64) : COUNT_OF(names_32)) && names[number]) return names[number];
  char name[32];
  snprintf(name, sizeof name, "syscall_%" PRId64, (int64_t)number);
  return arena_string(arena, name);
}

static ProfileTally describe(const Tally *tally, Functions *functions) {
  Profile *profile = functions->sources.profile;
  ProfileTally result = {.kind = tally->kind, .subject = tally->subject.position, .block = PROFILE_NONE};
  if (tally->kind == TALLY_SYSCALL || tally->kind == TALLY_SYSCALL_32) {
    result.name = syscall_name(tally->kind, result.subject, &profile->arena);
    return result;
  }
  uint32_t function = functions_find_exported(functions, tally->subject, &result.subject);
  if (function != PROFILE_NONE)
    result.block = profile_block_at(profile, &profile->functions.items[function], result.subject);
  return result;
}

void tallies_export(const Ledger *ledger, Functions *functions, Packed *counts) {
  Profile *profile = functions->sources.profile;
  uint32_t *numbers = memory_zeroed(ledger->tallies.count, sizeof *numbers);  // in the profile, plus one
  Sums sums = sums_new(ledger->tallies.count);
  VECTOR_EACH(scope, &ledger->scopes) {
    for (CountReader reader = counts_written(&scope->tallies); counts_next(&reader);) {
      uint32_t *number = &numbers[reader.count.index];
      if (!*number) {
        VECTOR_PUSH(&profile->tallies, describe(&ledger->tallies.items[reader.count.index], functions));
        *number = (uint32_t)profile->tallies.count;
      }
      sums_add(&sums, (Count){.index = *number - 1, .count = reader.count.count});
    }
    *counts++ = sums_take(&sums, &profile->arena);
  }
  sums_free(&sums);
  free(numbers);
}
