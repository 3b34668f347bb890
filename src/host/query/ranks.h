// The ranks of a merged profile.
#pragma once

#include "profile/profile.h"
#include "query/table.h"

#define RANKS_NONE "this profile has no ranks; they come from `census merge`"
// Each process's index in the ranks, or their count if it has none. The caller frees the result.
uint32_t *ranks_of_processes(const Profile *profile);

// Sets a flag for each rank that a list such as 0,4-7 names. A part of it that names none leaves a note in the table.
bool ranks_choose(const Profile *profile, const char *list, bool *chosen, Table *table, Error *err);
