// Gathers, from one thread's counts in the traces around an address, how often each branch went which way.
#pragma once

#include "engine/cache/entry.h"

typedef struct {
  float executions;
  float taken;
} BranchCounts;

void survey_reset(void);

// Follows the branches that ran, from the entry's trace on, but neither into calls nor into other hot units.
void survey_from(Thread *thread, const Entry *entry);

// For the control transfer that ends at the address. Zero if it was not seen.
BranchCounts survey_branch(TargetAddress end);
// Whether a branch that ran leads to the address.
bool survey_is_target(TargetAddress address);
// How often the entry's trace was entered.
float survey_entries(Thread *thread, const Entry *entry);

bool entry_is_hot(const Entry *entry);
