// How each function's cost grows: with a `record --param` over several runs, or with its arguments over its calls.
//
//   Growth growth = growth_new(options);
//   for each profile: growth_add(&growth, profile, name);
//   growth_finish(&growth, err);
#pragma once

#include "compare/growth/curves.h"

Growth growth_new(GrowthOptions options);
// `name` is for messages.
void growth_add(Growth *growth, const Profile *profile, const char *name);
// Uses the params if there are several runs and no argument was named, and else the kept calls. Fails if there are too
// few sizes, saying how many are needed, or if a run is broken or not comparable with the others.
bool growth_finish(Growth *growth, Error *err);
void growth_free(Growth *growth);
