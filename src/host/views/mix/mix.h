// The instruction mix: how often each kind of instruction ran, beside how many there are in the code.
#pragma once

#include "views/mix/options.h"

// As the command line spells them; NULL from the first index past the last.
const char *mix_key_name(unsigned index);
const char *mix_grouping_name(unsigned index);

// The classified code should have the code that did not run. Rows come largest first; find their columns by key. The
// caller frees the table, before the profile. On failure, sets err and leaves nothing to free.
bool mix_make(const ClassifiedCode *classified, const MixOptions *options, Table *table, Error *err);

// A profile without a run, which has all of an ELF file's functions and their code. It knows their source files only
// with_files. The caller frees it. On failure, sets err and returns NULL.
Profile *mix_read_binary(const char *path, bool with_files, Error *err);
