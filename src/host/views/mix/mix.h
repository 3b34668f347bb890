// The instruction mix: how often each kind of instruction ran, beside how many there are in the code.
#pragma once

#include "query/classified_code.h"
#include "query/filter.h"

typedef enum {
  MIX_BY_OPCODE,
  MIX_BY_CATEGORY,
  MIX_BY_EXTENSION,
  MIX_BY_ISA_SET,
  MIX_BY_LENGTH,
  MIX_BY_FORM,
  MIX_BY_MEMORY,  // its rows overlap
  MIX_BY_FLOPS,   // its `count` is of operations, and `instructions` is a column of its own
} MixKey;

typedef enum { MIX_PER_RUN, MIX_PER_THREAD, MIX_PER_FUNCTION } MixGrouping;

typedef struct {
  MixKey by;
  MixGrouping per;
  Filter filter;
  bool is_static;  // the profile is from mix_read_binary, so there is no `count`
} MixOptions;

// As the command line spells them; NULL from the first index past the last.
const char *mix_key_name(unsigned index);
const char *mix_grouping_name(unsigned index);

// The classified code should have the code that did not run. Rows come largest first; find their columns by key. The
// caller frees the table, before the profile. On failure, sets err and leaves nothing to free.
bool mix_make(const ClassifiedCode *classified, const MixOptions *options, Table *table, Error *err);

// A profile without a run, which has all of an ELF file's functions and their code. It knows their source files only
// with_files. The caller frees it. On failure, sets err and returns NULL.
Profile *mix_read_binary(const char *path, bool with_files, Error *err);
