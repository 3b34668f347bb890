// The value of a kept call's argument, as text.
#pragma once

#include "profile/times.h"

typedef struct {
  char text[40];
} Spelling;

// A JSON value: a number, true or false, or a string for a float that is not finite.
Spelling argument_as_json(const ProfileParameter *parameter, uint64_t bits);
Spelling argument_for_people(const ProfileParameter *parameter, uint64_t bits);
