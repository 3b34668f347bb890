// What --cycles counted.
#pragma once

#include "import/names/functions.h"
#include "import/paths/trees.h"

typedef struct {
  uint64_t offset;
  RawRecord record;
  uint32_t log;
} EventPart;

// The records of raw/events.h. They are read at the end, since they change.
typedef VECTOR(EventPart) EventParts;

// The call paths must have been exported.
void events_export(const EventParts *parts, const Trees *trees, Functions *functions);
