// Opens the file that a profile's module came from, and makes sure that it is still the one that ran.
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

// Tries the recorded path, then the module's name in each debug folder, and prefers a file with debug data. The caller
// closes the result. On failure, sets err and returns NULL.
Binary *reopen_module(const Profile *profile, uint32_t index, const BinaryOptions *options, Error *err);

// Whether another build is now at the module's path.
bool reopen_is_rebuilt(const Profile *profile, uint32_t index);

// Gives the chosen functions their `code`, and their cold parts too. False if a module could not be reopened.
bool reopen_add_code(Profile *profile, const bool *functions, const BinaryOptions *options, Error *err);

// A copy in the profile's arena, or NULL if the file lacks those bytes.
const uint8_t *reopen_copy_code(Profile *profile, const Binary *binary, const ProfileFunction *function);
