// Which code of a profile with script frames is the user's. A runtime is a library, and so are its standard library and
// the packages that were installed for it.
#pragma once

#include "profile/profile.h"

// Sets `is_library` for such modules, and clears `own_files` for such sources.
void script_owners_disown(const Profile *profile, bool *is_library, bool *own_files);
// Whether generated code that has no file is the user's.
bool script_owners_has(const ProfileFunction *function);
