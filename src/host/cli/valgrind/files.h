// Writes Valgrind's files for a run: the parts of each process, and its log.
#pragma once

#include "cli/commands/record.h"
#include "cli/valgrind/flags.h"

// Fails now if a file could not be written after the run.
bool valgrind_check_file(const char *pattern, Error *err);

bool valgrind_write_files(const ValgrindFlags *flags, const Geometry *geometry, const RecordedRun *run, Error *err);
