// Turns a raw file, and the binaries that it names, into a profile.
//
// The raw file may be damaged, or still being written: whatever cannot be used becomes a warning in the profile.
#pragma once

#include "import/dumps.h"
#include "import/run.h"
#include "profile/profile.h"

// For one thread at a time.
typedef struct Importer Importer;

typedef struct {
  const char *const *debug_dirs;  // borrowed until import_close
  size_t debug_dir_count;
  bool no_cache;  // as in BinaryOptions
  bool compacts;  // polling may shrink the raw file, whose path is then borrowed. Only `record` may ask for this.
} ImportOptions;

// The raw file needs only its header so far, and may be removed once this returns. On failure, sets err and returns
// NULL. `options` may be NULL. From here on, malloc keeps the memory that this process frees.
Importer *import_open(const char *raw_path, const ImportOptions *options, Error *err);

// Does a millisecond or so of the work that need not wait for the program's end; reading a large binary takes longer.
// Returns whether there was any: if so call again at once, else sleep a little first. Calling it at all is optional.
bool import_poll(Importer *importer);

// For the profile to carry. Copies the text.
void import_add_warning(Importer *importer, const char *text);
// The same, for something that was not seen in the whole run.
void import_add_gap(Importer *importer, Aspect aspect, const char *text);

// Does the rest, with the counts as they are now. Call it once. The caller frees the result, which outlives the
// importer. It cannot fail.
Profile *import_finish(Importer *importer, const ImportRun *run);

// After that. The caller frees the result, which borrows from the importer.
Dumps import_list_dumps(const Importer *importer);

// Spares the first reader of the finished profile's paths their unpacking. Its counts must not have been changed, and
// the importer must outlive it.
void import_lend_paths(Importer *importer, Profile *profile);

// Saves newly read symbols and lines to their cache. A program that is about to exit need do no more.
void import_save_caches(Importer *importer);
// Does that too, and frees the importer. Accepts NULL.
void import_close(Importer *importer);
