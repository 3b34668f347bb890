// Tells the runtimes that --script-frames knows, and the functions of their scripts.
#pragma once

#include "profile/profile.h"

typedef enum { RUNTIME_NONE, RUNTIME_PYTHON, RUNTIME_NODE, RUNTIME_JAVA, RUNTIME_COUNT } Runtime;

// By the name of its interpreter or virtual machine.
Runtime runtime_of_module(const ProfileModule *module);
// RUNTIME_NONE unless it is a script's function.
Runtime runtime_of_function(const ProfileFunction *function);
// Whether it is a Python that cannot name its functions.
bool runtime_is_too_old(const ProfileModule *module);

bool profile_has_scripts(const Profile *profile);
