// The source lines that coverage leaves out: those of system headers, and those that LCOV_EXCL_* markers name.
#pragma once

#include "query/source_text.h"

typedef enum { EXCLUDED_BRANCHES = 1 << 0, EXCLUDED_LINE = 1 << 1 } Exclusion;

typedef struct Exclusions Exclusions;

// Borrows its arguments. Notes go to the table.
Exclusions *exclusions_new(const Profile *profile, const SourceMap *map, bool keep_system_headers, Table *notes);
// Adds the notes on sources that were changed or could not be read, and frees it.
void exclusions_finish(Exclusions *exclusions);

bool exclusions_hide_file(Exclusions *exclusions, uint32_t file);
// Exclusion bits; none for PROFILE_NONE. Reads the file when it is first asked about.
unsigned exclusions_at(Exclusions *exclusions, uint32_t file, uint32_t line);
