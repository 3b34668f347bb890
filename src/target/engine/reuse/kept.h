// Marks the variables that describe the code cache, so that an image of it carries them to a later process.
// They may point into the engine's heap and the cache, but not into the engine's own image, which moves.
#pragma once

#define KEPT __attribute__((section("census_kept")))
