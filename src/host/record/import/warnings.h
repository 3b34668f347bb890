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
  VECTOR(ProfileGap) gaps;  // each has its process's id, or 0 for the run
  Arena arena;
} Warnings;

// Texts that differ only in their numbers are alike.
void warnings_add(Warnings *warnings, const char *text);
// Adds to the line "A, B and 7 more PLURAL", or "A SINGULAR". `plural` is borrowed.
void warnings_list(Warnings *warnings, const char *subject, const char *singular, const char *plural);
// A warning of something that was not seen, in the process with that id or, for 0, in the whole run.
void warnings_add_gap(Warnings *warnings, uint32_t process, Aspect aspect, const char *text);
// The same for a line of warnings_list.
void warnings_list_gap(Warnings *warnings, uint32_t process, Aspect aspect, const char *subject, const char *singular,
                       const char *plural);

// Adds the warnings and gaps, and sets `complete`. The map leads from a process's id to its index plus one.
void warnings_export(const Warnings *warnings, const Map *process_numbers, Profile *profile);
void warnings_free(Warnings *warnings);
