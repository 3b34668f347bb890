// Makes and frees a profile.
#include "profile/schema.h"

Profile *profile_new(void) {
  Profile *profile = memory_zeroed(1, sizeof *profile);
  profile->run = (ProfileRun){
      .version = "", .machine = PROFILE_MACHINE, .cpu_level = "", .exit_status = PROFILE_NONE, .complete = true};
  return profile;
}

void profile_free(Profile *profile) {
  if (!profile) return;
  for (const SchemaTable *table = schema_tables; table->name; table++) free(schema_rows(profile, table->offset).items);
  VECTOR_FREE(&profile->blocks);
  VECTOR_FREE(&profile->lines);
  VECTOR_FREE(&profile->inlines);
  arena_free(&profile->arena);
  spill_free(&profile->spill);
  free(profile);
}
