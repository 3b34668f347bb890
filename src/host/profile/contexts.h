// What plug-ins and --data found: amounts of named metrics, charged to instructions on call paths.
//
// Profile.metrics and Profile.objects are plain tables. The contexts and their charges stay packed until contexts_open.
// --data is the tool "data", with the sums bytes_read and bytes_written; each of its charges has an object.
#pragma once

#include "profile/paths.h"

// An instruction on a call path. One that stands for a whole call has the address where its function was entered.
typedef struct {
  uint32_t handle;  // from census_store, and unique in a run; else 0
  uint32_t scope;
  uint32_t node;      // of the call paths; never 0
  uint32_t function;  // that holds the instruction: the node's, a cold part or a PLT stub; or PROFILE_NONE
  uint64_t address;   // as in that function's module
} Context;

// Charges with equal keys may repeat. They add up, but those of a METRIC_WHOLE only across scopes.
typedef struct {
  uint32_t metric;
  uint32_t context;  // its scope is the charge's
  uint32_t other;    // of a finding: the second context, or PROFILE_NONE
  uint32_t object;   // or PROFILE_NONE
  uint64_t detail;   // see ProfileMetric.detail
  uint64_t amount;
} Charge;

// A zeroed one is empty.
typedef struct {
  VECTOR(Context) all;
  VECTOR(Charge) charges;
} Contexts;

// Gives none for a profile that has none. Checks every index, the objects' nodes too; `paths` must be the profile's.
// Free the contexts either way.
bool contexts_open(const Profile *profile, const Paths *paths, Contexts *contexts, Error *err);
void contexts_free(Contexts *contexts);

// Packs them into the profile, in place of any others, and sets each metric's `total`.
void contexts_store(Profile *profile, const Contexts *contexts);
