// What the page calls modules and processes. Those that share a name get labels that tell them apart.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "profile/profile.h"

typedef struct {
  Map of_modules, of_processes;  // by the address of a name in the profile: its label, if it needs one
  Arena arena;
} Labels;

Labels labels_make(const Profile *profile);
void labels_free(Labels *labels);

// `name` must be the profile's own text, not a copy. Any other text is returned as it is.
static inline const char *label_of(const Map *labels, const char *name) {
  const char *label = map_get_pointer(labels, (uintptr_t)name);
  return label ? label : name;
}
