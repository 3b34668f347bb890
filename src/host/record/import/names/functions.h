// The functions that code belongs to. They are drafted as they are met, and those that are needed go into the profile.
#pragma once

#include "import/names/scripts.h"
#include "import/names/sources.h"
#include "import/names/spaces.h"

typedef struct {
  ProfileFunction function;  // its `module` is a space, and its `parent` a draft
  bool is_needed;
  bool is_counted;  // by probes
  bool is_twin;     // of the next
  uint32_t index;   // in the profile, once exported
} Draft;

// What has been drafted of one space.
typedef struct {
  uint32_t generation;  // the space's, when this was started
  uint32_t *drafts;     // for each function of its binary: a draft's index plus one, or 0
  uint32_t rest;        // the same, for all the code that nothing names
  bool keeps_unrun_code;
  size_t swept;  // how many of the binary's functions were drafted for that
} SpaceDrafts;

// Start with a zeroed one, and set `spaces` and the sources' profile.
typedef struct {
  Spaces *spaces;
  Sources sources;
  Scripts scripts;
  VECTOR(Draft) drafts;
  VECTOR(SpaceDrafts) of_spaces;
  Map generated;  // a hash of a symbol to a draft's index plus one
  size_t pieces_seen;
  bool is_probed, has_coverage;  // then only the probed functions are listed
  bool is_brief;                 // only those that ran are
} Functions;

// Part of a space that belongs to one function.
typedef struct {
  uint64_t end;   // a position
  uint64_t bias;  // an address in the profile, less its position
  uint32_t draft;
} Stretch;

// Drafts a few of the functions that will probably be needed. False when there is nothing left to draft for now.
bool functions_work_ahead(Functions *functions, const Pieces *pieces);

// The rest needs settled spaces.

// The stretch from this location on. Its function is needed from now on.
Stretch functions_claim(Functions *functions, Location location);
// The same for a function that has no piece, but was called; and for one whose blocks probes count.
void functions_claim_call(Functions *functions, Location location);
void functions_claim_counted(Functions *functions, Location location);
// Adds the modules and functions to the profile, and sets each needed draft's index. The `function` of each of the
// profile's blocks is a draft's index before this, and a function's after. Sets the modules' indexes by space.
void functions_export(Functions *functions, uint32_t *modules);
// The exported function at a location, or PROFILE_NONE. Sets `address` to the location's in the profile.
uint32_t functions_find_exported(Functions *functions, Location location, uint64_t *address);
// Whether the code before a location, which is not the first of its space, is another stretch.
bool functions_start_at(Functions *functions, Location location);
void functions_free(Functions *functions);
