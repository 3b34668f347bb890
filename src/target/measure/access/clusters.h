// --data needs only the bytes of each object, in no order. So where it has the records to itself, the accesses that
// a block makes close to each other, off the same registers, share a record. All of this needs the engine lock.
#pragma once

#include "measure/access/appends.h"

// An access of a block that has no record yet.
typedef struct {
  Append append;  // in terms of the registers where the record is written
  TargetAddress instruction;
} Foreseen;

// Turns the accesses into as few records as it can, in `appends`, and returns how many.
size_t clusters_form(const Foreseen *accesses, size_t count, Append *appends);
