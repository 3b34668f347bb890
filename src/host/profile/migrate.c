// The steps that fill what an older format lacks, where the schema's empty value is not right.
#include "profile/migrate.h"

#include <string.h>

#include "profile/migrate_gaps.h"

typedef struct {
  uint32_t since;  // the first format that needs no such step
  bool (*fill)(Profile *profile, Error *err);
} Step;

static bool fill_machine(Profile *profile, Error *err) {
  (void)err;
  profile->run.machine = "x86-64";
  return true;
}

// Format 1 said so only in a warning.
static bool fill_unlike_ranks(Profile *profile, Error *err) {
  (void)err;
  static const char WORDS[] = "profiles were recorded with ";
  VECTOR_EACH(warning, &profile->warnings) {
    const char *found = strstr(*warning, WORDS);
    if (found && !profile->run.unlike_ranks) profile->run.unlike_ranks = found + strlen(WORDS);
  }
  return true;
}

// In the order in which they run.
static const Step STEPS[] = {
    {2, fill_machine},
    {2, fill_unlike_ranks},
    {2, migrate_gaps},
};

bool profile_migrate(Profile *profile, uint32_t format, Error *err) {
  for (const Step *step = STEPS; step < STEPS + COUNT_OF(STEPS); step++)
    if (step->since > format && !step->fill(profile, err)) return false;
  return true;
}
