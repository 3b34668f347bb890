// A profile's warnings, grouped so that a thousand alike stay one line.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

typedef struct {
  char *text;          // of the first; for a list, what follows its subjects
  char *subjects;      // the first few, or NULL if this is not a list
  const char *plural;  // of a list: what follows several subjects
  size_t count;
} WarningGroup;

// A zeroed one is empty.
typedef struct {
  VECTOR(WarningGroup) groups;
  Map group_numbers;
  size_t left_out;
  bool incomplete;  // for the callers to set, along with a warning that says why
} Warnings;

// Texts that differ only in their numbers are alike.
void warnings_add(Warnings *warnings, const char *text);
// Adds to the line "A, B and 7 more PLURAL", or "A SINGULAR". `plural` is borrowed.
void warnings_list(Warnings *warnings, const char *subject, const char *singular, const char *plural);

void warnings_export(const Warnings *warnings, Profile *profile);
void warnings_free(Warnings *warnings);
