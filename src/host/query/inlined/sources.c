// Joins by module and name. Where the name is not a mangled one, which statics may share, the file must agree too.
#include "query/inlined/sources.h"

#include <string.h>

#include "base/map.h"
#include "query/stable_names.h"

static const ProfileNames *names_of(const Profile *profile, uint32_t entry) {
  return entry < profile->functions.count
             ? &profile->functions.items[entry].names
             : &profile->inline_names.items[profile->inlines.items[entry - profile->functions.count].callee];
}

ProfileNames source_function_names(const Profile *profile, uint32_t entry, Arena *arena) {
  return stable_function_names(names_of(profile, entry), arena);
}

// Returns the first entry that was given with these. A file of ANY_FILE is not compared.
enum { ANY_FILE = PROFILE_NONE - 1 };
static uint32_t first_with(Map *known, uint32_t module, const char *name, uint32_t file, uint32_t entry) {
  const uint64_t parts[] = {module, hash_string(name), file};
  uint64_t key = hash_bytes(parts, sizeof parts), number = map_get(known, key);
  if (!number) map_put(known, key, number = (uint64_t)entry + 1);
  return (uint32_t)number - 1;
}

static void join_functions(const Profile *profile, SourceFunctions *sources, Map *known, Arena *arena) {
  const ProfileFunction *functions = profile->functions.items;
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    sources->firsts[i] = sources->holders[i] = i;
    sources->files[i] = functions[i].file;
    if (functions[i].parent != PROFILE_NONE || functions[i].file == PROFILE_NONE) continue;
    ProfileNames names = source_function_names(profile, i, arena);
    sources->firsts[i] = first_with(known, functions[i].module, names.full_name, functions[i].file, i);
    first_with(known, functions[i].module, names.full_name, ANY_FILE, i);
    first_with(known, functions[i].module, names.name, functions[i].file, i);
  }
  for (uint32_t i = 0; i < profile->functions.count; i++)
    if (functions[i].parent != PROFILE_NONE && functions[functions[i].parent].parent == PROFILE_NONE)
      sources->firsts[i] = sources->firsts[functions[i].parent];
}

static void join_calls(const Profile *profile, SourceFunctions *sources, Map *known, Arena *arena) {
  uint32_t *latest = memory_zeroed(profile->inline_names.count, sizeof *latest);  // the last entry of each name
  for (uint32_t i = (uint32_t)profile->functions.count; i < sources->count; i++) {
    sources->firsts[i] = i;
    if (sources->holders[i] == PROFILE_NONE) continue;
    uint32_t *last = &latest[profile->inlines.items[i - profile->functions.count].callee];
    uint32_t module = profile->functions.items[sources->holders[i]].module;
    if (*last && sources->files[*last] == sources->files[i] &&
        profile->functions.items[sources->holders[*last]].module == module) {
      sources->firsts[i] = sources->firsts[*last];
      continue;
    }
    ProfileNames names = source_function_names(profile, *last = i, arena);
    bool is_mangled =
        strncmp(names.symbol, "_R", 2) == 0 || (strncmp(names.symbol, "_Z", 2) == 0 && names.symbol[2] != 'L');
    sources->firsts[i] =
        sources->firsts[first_with(known, module, names.full_name, is_mangled ? ANY_FILE : sources->files[i], i)];
  }
  free(latest);
}

SourceFunctions source_functions_find(const Copies *copies) {
  const Profile *profile = copies->profile;
  size_t first_call = profile->functions.count, count = first_call + profile->inlines.count;
  SourceFunctions sources = {memory_resize(NULL, count, sizeof(uint32_t)), memory_resize(NULL, count, sizeof(uint32_t)),
                             memory_resize(NULL, count, sizeof(uint32_t)), count};
  uint32_t *files = inlined_call_files(profile);
  for (size_t i = first_call; i < count; i++) {
    sources.files[i] = files[i - first_call];
    sources.holders[i] = PROFILE_NONE;
  }
  free(files);
  VECTOR_EACH(copy, &copies->all) {
    INLINED_CALLS_OUTWARDS(call, profile, copy->call) sources.holders[first_call + call] = copy->function;
  }
  Map known = {0};
  Arena arena = {0};
  join_functions(profile, &sources, &known, &arena);
  join_calls(profile, &sources, &known, &arena);
  arena_free(&arena);
  map_free(&known);
  return sources;
}

void source_functions_free(SourceFunctions *sources) {
  free(sources->firsts);
  free(sources->holders);
  free(sources->files);
}
