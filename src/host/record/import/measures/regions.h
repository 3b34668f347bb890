// Decides what became of each region of the raw file, and gives the profile its own.
#pragma once

#include "import/counts/ledger.h"
#include "import/dumps.h"
#include "import/paths/trees.h"
#include "import/tasks.h"
#include "raw/regions.h"

typedef struct {
  uint64_t offset;  // of its record
  const char *name;
  uint32_t kind;  // RawRegionKind
  bool is_counted;
} Region;

typedef struct {
  uint64_t list;  // what it covers, and whether the list is the one for unmarked regions
  uint32_t id;
  uint32_t fate;  // RawRegionFate
  const char *name;
  uint32_t action, function;  // as in RawRegionEnd
} RegionEnd;

// Start with a zeroed one.
typedef struct {
  VECTOR(Region) all;
  Map numbers;  // by id, to an index plus one
  VECTOR(RegionEnd) ends;
  Arena arena;
} Regions;

void regions_add(Regions *regions, uint64_t offset, const RawRegion *raw);
void regions_add_end(Regions *regions, const RawRegionEnd *raw);

// Takes the scopes that a zero discarded out of the ledger.
void regions_discard(Regions *regions, Ledger *ledger, const Tasks *tasks);
// A region's call paths begin in code that was not counted. Keeps their sites and entries, as blocks with no counts, so
// that they have names and lines.
void regions_keep_callers(Ledger *ledger, Trees *trees);
// Adds the regions to the profile, and sets each scope's. Those must be in the order of the ledger's.
void regions_export(Regions *regions, const Ledger *ledger, const Tasks *tasks, Profile *profile);
// After that.
Dumps regions_list_dumps(const Regions *regions, const Ledger *ledger, const Tasks *tasks);
// Names the triggers that never fired, and the limits that were reached. The profile must have its options.
void regions_warn(const RawHeader *header, const Profile *profile, Warnings *warnings);
void regions_free(Regions *regions);
