// Where code came from. A space is one file, however many processes mapped it, and a position in it is a file offset.
// The code that one address space generated is a space too, one for each version (see raw/code_names.h), and a position
// there is an address.
#pragma once

#include "binary/held_files.h"
#include "import/counts/pieces.h"
#include "import/names/perf_map.h"
#include "import/warnings.h"
#include "raw/reader.h"

typedef struct {
  ModuleKind kind;
  const char *path;
  FileIdentity recorded;
  FileIdentity opened;  // if this differs, only the bytes that ran can show that it is the same file
  Binary *binary;       // NULL for generated and missing code
  uint32_t mapping;     // the id of one that it came from, or 0
  uint32_t generation;  // how often `binary` was replaced
  bool has_pieces;
  bool has_probes;  // then it counts as having run
  bool ran;         // known from spaces_settle on

  uint32_t log;  // of its mapping, or that generated it

  // For generated code.
  uint32_t version;
  uint32_t parent;  // the space of the process that it was forked from, or PROFILE_NONE
  PerfMap names;
} Space;

typedef struct {
  uint64_t bias;     // a position, less its address
  uint32_t space;    // PROFILE_NONE for generated code
  uint32_t version;  // of that
} SpaceMapping;

// Start with a zeroed one, and set the first two.
typedef struct {
  const RawReader *reader;
  BinaryOptions options;
  VECTOR(Space) all;
  VECTOR(SpaceMapping) mappings;
  Map mapping_numbers;  // these three give an index plus one: by a log and a mapping's id,
  Map file_numbers;     // by a hash of a file's identity,
  Map log_numbers;      // and by the log and the version of generated code
  Map first_logs;       // for a log that continues others: the first of them, plus one
  Arena arena;
  size_t late_mappings;  // how many a log has learnt of from its heirs
} Spaces;

void spaces_add_mapping(Spaces *spaces, uint32_t log, const RawMapping *mapping);
bool spaces_know_mapping(Spaces *spaces, uint32_t log, uint32_t mapping);
// Says that the two logs are of one address space.
void spaces_continue_log(Spaces *spaces, uint32_t log, uint32_t earlier);
// False if there is no such mapping. The address is then taken for generated code.
bool spaces_locate(Spaces *spaces, uint32_t log, uint32_t mapping, TargetAddress address, Location *location);
// The space of the code that a log's process generated, or PROFILE_NONE.
uint32_t spaces_of_log(const Spaces *spaces, uint32_t log, uint32_t version);
// The same for the nearest process that it was forked from and that has one.
uint32_t spaces_of_ancestor(const Spaces *spaces, uint32_t log, uint32_t version);
void spaces_add_name(Spaces *spaces, uint32_t log, const RawCodeName *name);

// Whether the binary is known, without a look at its code, to be the file that ran and still as it was.
bool space_is_trusted(const Space *space);

// Decides which files are still those that ran. The others become MODULE_MISSING, with a warning.
void spaces_settle(Spaces *spaces, const Pieces *pieces, Warnings *warnings);
// Warns of debug files that were wanted for the user's own code. Call it once the code has been described.
void spaces_warn_of_debug_files(const Spaces *spaces, Warnings *warnings);
void spaces_free(Spaces *spaces);
// As spaces_locate, but false for generated code. It changes no space.
bool spaces_locate_in_file(Spaces *spaces, uint32_t log, uint32_t mapping, TargetAddress address, Location *location);
// The log whose ids this one inherits, or RAW_NO_LOG.
uint32_t spaces_parent_log(const Spaces *spaces, uint32_t log);
