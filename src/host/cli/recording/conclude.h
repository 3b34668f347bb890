// From a raw file to a saved profile and its summary: the part that `record`, `recover` and `snapshot` share.
#pragma once

#include "cli/options.h"
#include "import/import.h"
#include "launch/destination.h"
#include "launch/run_file.h"

typedef struct {
  const char *output;
  bool force, quiet;
  const char *kept_suffix;  // of an earlier profile; NULL for .old
} SaveOptions;

// -o, --force and -q; they store into a SaveOptions.
extern const Option save_options[];

// Checks the file that -o names, or else `usual`. Free the destination either way.
bool conclude_check_output(const SaveOptions *options, const char *usual, Destination *destination, Error *err);

// The importer borrows from the file. `is_own` says that this process records it.
Importer *conclude_open_importer(const RunFile *file, bool is_own, Error *err);

// Finishes the import. The caller frees the result.
Profile *conclude_import(Importer *importer, const RunFile *file);
// Does that, writes the profile, and prints the summary unless quiet. The importer cannot be used again.
bool conclude_save(Importer *importer, const RunFile *file, const Destination *destination, bool quiet, Error *err);

// All three steps, for a run that this process did not record.
bool conclude_run(const RunFile *file, const SaveOptions *options, const char *usual_output, Error *err);

// Says how many abandoned runs wait in TMPDIR, if any, and how to recover or remove them.
void conclude_mention_waiting(void);
