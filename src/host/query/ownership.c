// Tells the user's code by where its module and its source file are.
#include "query/ownership.h"

#include "profile/runtimes.h"
#include "query/script_owners.h"

// Beside code that was built with -g, code that was not is somebody else's: a static libc, or a vendor's library.
Ownership ownership_find(const Profile *profile) {
  Ownership own = {profile, memory_zeroed(profile->modules.count, sizeof(bool)),
                   memory_zeroed(profile->files.count, sizeof(bool)),
                   memory_zeroed(profile->functions.count, sizeof(bool))};
  for (size_t i = 0; i < profile->files.count; i++) own.files[i] = !source_is_system(profile->files.items[i].path);
  bool has_scripts = profile_has_scripts(profile);
  bool *is_library = memory_zeroed(profile->modules.count, sizeof *is_library);
  if (has_scripts) script_owners_disown(profile, is_library, own.files);
  bool *has_lines = memory_zeroed(profile->modules.count, sizeof *has_lines), any_has_lines = false;
  VECTOR_EACH(function, &profile->functions) {
    if (function->file == PROFILE_NONE || !own.files[function->file] || is_library[function->module] ||
        profile->modules.items[function->module].kind == MODULE_GENERATED)
      continue;
    has_lines[function->module] = true;
    any_has_lines |= !profile->modules.items[function->module].is_system;
  }
  for (size_t i = 0; i < profile->modules.count; i++) {
    const ProfileModule *module = &profile->modules.items[i];
    own.modules[i] = !is_library[i] && (module->is_program || module->kind == MODULE_GENERATED ||
                                        (!module->is_system && (has_lines[i] || !any_has_lines)));
  }
  for (size_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    if (function->parent != PROFILE_NONE) function = &profile->functions.items[function->parent];
    own.functions[i] = own.modules[function->module] && function->naming != NAMED_BY_PLT &&
                       (function->file == PROFILE_NONE ? !has_lines[function->module] : own.files[function->file]);
    if (has_scripts && function->file == PROFILE_NONE &&
        profile->modules.items[function->module].kind == MODULE_GENERATED)
      own.functions[i] = script_owners_has(function);
  }
  free(is_library);
  free(has_lines);
  return own;
}

void ownership_free(Ownership *ownership) {
  free(ownership->modules);
  free(ownership->files);
  free(ownership->functions);
}

bool ownership_place(const Ownership *ownership, uint32_t function, const ProfileLine *line, Frame *place) {
  const Profile *profile = ownership->profile;
  const ProfileFunction *holder = &profile->functions.items[function];
  if (!ownership->modules[holder->module]) return false;
  *place = frame_at_entry(profile, profile_whole_function(profile, function));
  if (!line) return ownership->functions[function];
  ProfileInline position = {.caller = line->inlined, .file = line->file, .line = line->line};
  while (position.file == PROFILE_NONE || !ownership->files[position.file]) {
    if (position.caller == PROFILE_NONE) return ownership->functions[function];
    position = profile->inlines.items[position.caller];
  }
  if (!ownership->functions[function] && position.caller != PROFILE_NONE)
    place->id = frame_of_inline(profile, position.caller);
  place->file = position.file;
  place->line = position.line;
  return true;
}
