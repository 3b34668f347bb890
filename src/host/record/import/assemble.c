// Puts the parts of a profile together.
#include "import/assemble.h"

#include <assert.h>

#include "base/cpu_level.h"
#include "import/counts/blocks.h"
#include "import/counts/tallies.h"

static void mark_programs(const Spaces *spaces, const Tasks *tasks, const uint32_t *modules, Profile *profile) {
  Map programs = {0};  // hashes of their paths, and of their identities
  VECTOR_EACH(process, &tasks->processes) {
    uint64_t key = hash_string(process->program);
    FileIdentity identity;
    if (!map_get(&programs, key) && file_identify(process->program, &identity))
      map_put(&programs, hash_bytes(&identity, sizeof identity), 1);
    map_put(&programs, key, 1);
  }
  for (size_t i = 0; i < spaces->all.count; i++) {
    const Space *space = &spaces->all.items[i];
    if (!space->ran || space->kind == MODULE_GENERATED) continue;
    profile->modules.items[modules[i]].is_program =
        map_get(&programs, hash_string(space->path)) ||
        map_get(&programs, hash_bytes(&space->recorded, sizeof space->recorded));
  }
  map_free(&programs);
}

static int compare_scopes(const void *left_item, const void *right_item) {
  const LedgerScope *left = left_item, *right = right_item;
  if (left->thread != right->thread) return left->thread < right->thread ? -1 : 1;
  return (left->region > right->region) - (left->region < right->region);
}

void assemble_counts(Ledger *ledger, Functions *functions, const Tasks *tasks, Regions *regions) {
  Profile *profile = functions->sources.profile;
  VECTOR_SORT(&ledger->scopes, compare_scopes);
  uint32_t *modules = memory_zeroed(functions->spaces->all.count, sizeof *modules);
  Packed *blocks = memory_zeroed(ledger->scopes.count, sizeof *blocks);
  Packed *tallies = memory_zeroed(ledger->scopes.count, sizeof *tallies);
  blocks_export(ledger, functions, modules, blocks);
  tallies_export(ledger, functions, tallies);
  mark_programs(functions->spaces, tasks, modules, profile);

  for (size_t i = 0; i < ledger->scopes.count; i++) {
    uint32_t thread = tasks_thread_index(tasks, ledger->scopes.items[i].thread);
    VECTOR_PUSH(&profile->scopes, (ProfileScope){profile->threads.items[thread].process, thread, .blocks = blocks[i],
                                                 .tallies = tallies[i]});
  }
  regions_export(regions, ledger, tasks, profile);
  bool adds_up = profile_add_up(profile);
  assert(adds_up && profile->run.instructions == ledger->instructions);
  free(modules);
  free(blocks);
  free(tallies);
}

void assemble_setting(Profile *profile, const ImportRun *run) {
  profile->run.version = CENSUS_VERSION;
  profile->run.cpu_level = cpu_level_name(cpu_level_of_host());
  profile->run.wall_time_ns = run->wall_time_ns;
  for (char *const *option = run->options; option && *option; option++) {
    char *word = arena_string(&profile->arena, *option), *equals = strrchr(word, '=');
    if (strncmp(word, IMPORT_PARAM_PREFIX, strlen(IMPORT_PARAM_PREFIX)) != 0) {
      VECTOR_PUSH(&profile->options, word);
      continue;
    }
    *equals = '\0';
    VECTOR_PUSH(&profile->params, (ProfileParam){word + strlen(IMPORT_PARAM_PREFIX), equals + 1});
  }
  profile_read_plan(profile);
}
