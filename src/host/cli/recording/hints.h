// What the summary says when the names in a profile are not those that the user needs.
#pragma once

#include "base/text.h"
#include "profile/profile.h"

// Adds at most one line.
void hints_add(Text *text, const Profile *profile);
