// The class of every instruction in a profile. Made once, it serves any number of mixes.
#pragma once

#include "profile/profile.h"
#include "x86/classify.h"

// Indexes of classes.
typedef struct {
  const uint32_t *items;
  size_t count;
} ClassList;

typedef struct {
  const Profile *profile;
  // Distinct. Accesses through rbp are marked as the stack's in functions that make it their frame pointer.
  VECTOR(InstructionClass) classes;
  VECTOR(uint32_t) instructions;  // private, as is the rest
  size_t *block_starts, *unrun_starts;
} ClassifiedCode;

// Borrows the profile. Code that did not run is left out unless with_unrun_code.
ClassifiedCode classified_make(const Profile *profile, bool with_unrun_code);
void classified_free(ClassifiedCode *classified);

// A block's instructions, in order.
ClassList classified_block(const ClassifiedCode *classified, size_t block);
// A function's instructions that never ran, if the profile has its code.
ClassList classified_unrun(const ClassifiedCode *classified, size_t function);
// The class of the instruction that a tally is about, or PROFILE_NONE.
uint32_t classified_tally_class(const ClassifiedCode *classified, const ProfileTally *tally);

// Whether the run counted how often predicates were true.
bool profile_has_predicates(const Profile *profile);
