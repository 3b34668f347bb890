// The blocks, lines, inlined calls and function bytes of a profile, to and from their blobs.
#pragma once

#include "profile/schema.h"

PackedCode code_pack(const Profile *profile);
// Only for what code_pack returned.
void code_free(PackedCode *code);

// The profile's functions, files and inline names must be there already. It borrows the blobs' bytes. False if they
// are malformed.
bool code_unpack(const PackedCode *code, Profile *profile);
