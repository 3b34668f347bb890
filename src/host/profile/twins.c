// Twins stand just before the function whose code they share.
#include "profile/twins.h"

#include <string.h>

#include "base/text.h"

static bool shares_with_next(const Profile *profile, uint32_t index) {
  const ProfileFunction *function = &profile->functions.items[index];
  return function->naming == NAMED_BY_SYMBOL && !function->block_count && index + 1 < profile->functions.count &&
         function[1].module == function->module && function[1].address == function->address &&
         function[1].size == function->size;
}

uint32_t twins_holder(const Profile *profile, uint32_t function) {
  while (shares_with_next(profile, function)) function++;
  return function;
}

uint32_t twins_first(const Profile *profile, uint32_t function) {
  while (function && shares_with_next(profile, function - 1)) function--;
  return function;
}

const char *twins_other_names(const Profile *profile, uint32_t function, Arena *arena) {
  Text text = {0};
  for (uint32_t i = twins_first(profile, function), last = twins_holder(profile, function); i <= last; i++) {
    const ProfileNames *names = &profile->functions.items[i].names;
    bool is_namesake = strcmp(names->name, profile->functions.items[function].names.name) == 0;
    if (i != function)
      text_add_format(&text, "%s%s", text.count ? ", " : "", is_namesake ? names->full_name : names->name);
  }
  const char *copy = text.count ? arena_string(arena, text_string(&text)) : NULL;
  VECTOR_FREE(&text);
  return copy;
}

void twins_link_parts(Profile *profile) {
  ProfileFunction *functions = profile->functions.items;
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    uint32_t parent = function_is_twin(profile, i) ? functions[twins_holder(profile, i)].parent : PROFILE_NONE;
    if (parent == PROFILE_NONE) continue;
    functions[i].parent = twins_first(profile, parent);
    while (functions[i].parent < parent && (functions[functions[i].parent].file != functions[i].file ||
                                            functions[functions[i].parent].line != functions[i].line))
      functions[i].parent++;
  }
}
