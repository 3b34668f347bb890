// Functions that share their code: see ProfileFunction.
#pragma once

#include "profile/profile.h"

// The function that has the code's blocks and costs. Any but a twin is its own.
uint32_t twins_holder(const Profile *profile, uint32_t function);
static inline bool function_is_twin(const Profile *profile, uint32_t function) {
  return twins_holder(profile, function) != function;
}
// The first of those that share its code; they run up to the holder.
uint32_t twins_first(const Profile *profile, uint32_t function);
static inline bool twins_share(const Profile *profile, uint32_t function) {
  return twins_first(profile, function) != twins_holder(profile, function);
}
// The names of the others, with commas between them. NULL if there are none.
const char *twins_other_names(const Profile *profile, uint32_t function, Arena *arena);
// Gives the twins of each cold part their parents.
void twins_link_parts(Profile *profile);
