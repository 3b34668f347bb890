// What plug-ins and --data leave in the raw file, and the tables that they ask `record` for.
#pragma once

#include "raw/format.h"

enum { RAW_METRIC_TEXT_BYTES = 64, RAW_MAX_CHARGES = 16 << 20 };  // the second is per address space

// Each address space has its own. Those with one tool and name are the same metric.
typedef struct {
  RawRecord record;
  uint32_t id;
  uint32_t kind;   // CensusMetricKind
  uint64_t whole;  // updated in place
  char tool[RAW_METRIC_TEXT_BYTES], name[RAW_METRIC_TEXT_BYTES], unit[RAW_METRIC_TEXT_BYTES];
  char role[RAW_METRIC_TEXT_BYTES], other_role[RAW_METRIC_TEXT_BYTES], detail[RAW_METRIC_TEXT_BYTES];
} RawMetric;

// An instruction on a call path.
typedef struct {
  RawRecord record;
  uint32_t id;  // also its handle
  uint32_t tree, node;
  uint32_t mapping;
  TargetAddress address;
  uint64_t is_stored;  // by census_store
} RawContext;

typedef struct {
  RawRecord record;
  uint32_t id;
  uint32_t kind;           // CensusObjectKind
  uint32_t tree, node;     // of heap blocks: the allocator's own
  uint64_t thread;         // of a stack
  uint64_t address, size;  // of a variable, in its file
  char strings[];          // a variable's name and its module's, both with a NUL
} RawObject;

// All but the detail and the amount are ids, or 0.
typedef struct {
  uint32_t metric;  // stored last; 0 in an item not yet used
  uint32_t context, other, object;
  uint64_t detail;
  uint64_t amount;  // updated in place
} RawCharge;

typedef struct {
  RawRecord record;
  RawCharge items[];
} RawCharges;

// The answer to a question about RAW_TOPIC_VARIABLES. Names follow the variables, and the first is the module's.
typedef struct {
  uint64_t code_bias;  // an address in the file's code, less its offset
  uint64_t count;
  struct RawVariable {
    uint64_t address, size;
    uint64_t name;  // its offset among the names
  } variables[];    // one that holds another comes before it
} RawVariables;

// The answer to a question about RAW_TOPIC_LINES is an array of these, by offset. Each is good up to the next.
typedef struct {
  uint64_t offset;  // in the file
  uint64_t line;    // a hash of the source file's path and the line's number; 0 where there is none
} RawLine;
