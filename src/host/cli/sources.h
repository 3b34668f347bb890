// What the commands that go back to sources and binaries share: their options, and coverage from a profile.
#pragma once

#include "cli/view.h"
#include "import/names/symbolize.h"
#include "views/coverage/coverage.h"

typedef struct {
  Words source_map, debug_dirs;
} SourceOptions;

// --source-map and --debug-dir; they store into a SourceOptions.
extern const Option source_options[];

// The option groups for Settings with a command's own options, a SourceOptions `sources` and a ViewOptions `view`.
#define SOURCE_OPTION_GROUPS(Settings, options) \
  {"View", options, 0}, {"Files", source_options, offsetof(Settings, sources)}, VIEW_OPTION_GROUPS(Settings, view)

static inline SourceMap sources_map(const SourceOptions *options) {
  return (SourceMap){options->source_map.items, options->source_map.count};
}

// Fails if one is not a folder. The result borrows the words.
bool sources_binary_options(const Words *debug_dirs, BinaryOptions *options, Error *err);

// Names the rebuilt modules whose code the profile holds, since what is shown is then not what is on disk.
void sources_note_rebuilt(const Profile *profile, Table *notes);

// coverage_make, after what the profile lacks of the counted modules has been added to it from their files. The source
// map and the causes in `options` are set here. Free the coverage either way.
bool sources_coverage(Profile *profile, const SourceOptions *sources, CoverageOptions options, Coverage *coverage,
                      Table *notes, Error *err);
