// An instrumented program leaves a raw file where a profile is expected. The first command that reads it imports it.
#pragma once

#include "profile/profile.h"

// A ProfileConverter.
Profile *raw_input_convert(const char *path, Error *err);
