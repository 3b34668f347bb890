// What an instruction mix is asked for.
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
  bool is_static;      // the profile is from mix_read_binary, so there is no `count`
  struct Usage *kept;  // or NULL. A zeroed one takes the counts, for later mixes of the whole run with the same filter.
} MixOptions;
