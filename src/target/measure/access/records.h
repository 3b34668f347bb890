// What translated code appends to its thread's buffer: for each access, its address and the number of its shape.
#pragma once

#include "base/vector.h"
#include "census/tool.h"
#include "engine/calls/tree.h"
#include "measure/access/windows.h"

enum { MAX_ACCESS_BYTES = 4096 };

// For the tables in which each thread remembers something of a record's key.
enum { MEMO_BITS = 14, MEMO_ENTRIES = 1 << MEMO_BITS };

// Bits 0 to RAW_MAX_TOOLS - 1 stand for the plug-ins.
typedef uint8_t Consumers;
enum { FOR_DATA = 1 << RAW_MAX_TOOLS };

// All that is known of an access without running it.
typedef union {
  struct {
    InstructionNumber place;
    uint16_t size;
    uint8_t kind : 7;  // CENSUS_READ, CENSUS_WRITE or CENSUS_EXECUTE
    uint8_t by_kernel : 1;
    Consumers consumers;
  };
  uint64_t bits;
} Shape;

// Several accesses that share a record: see clusters.h. The shape is that of the first.
typedef struct {
  uint16_t offset, size;  // from the record's address
  uint16_t instruction;   // the low bits of its address
  uint16_t kind;
} ClusterPart;

typedef struct {
  size_t count;
  ClusterPart parts[];
} Cluster;

// All the accesses of a record together.
typedef struct __attribute__((aligned(8))) {
  uint16_t span;  // from its address to the end of the last
  uint16_t read, written;
} Bulk;

// Where values are wanted, each is followed by its value and then, for a write, by the old one, in whole records.
typedef struct {
  TargetAddress address;
  union {
    struct {
      uint32_t shape;
      NodeOffset node;  // that was running; may be 0 for an anonymous shape
    };
    uint64_t key;
  };
} Record;

// A hash. Shapes are numbered in the order of the code, and those of one node stay side by side.
static inline size_t record_slot(const Record *record) {
  return (uint32_t)(record->key * ((1ULL << (64 - MEMO_BITS)) + 0x278dde7) >> (64 - MEMO_BITS));
}

// Who wants each kind of access that one instruction makes.
typedef struct {
  Consumers reads, writes, executions;
} Interest;

// These are by number, and move only while readers are stopped.
extern Shape *shapes;
extern const Cluster **shape_clusters;  // NULL for one access
extern Bulk *shape_bulks;
extern bool records_have_values;
extern Consumers records_anonymous_readers;  // those that need no context for a read

static inline bool shape_is_anonymous(Shape shape) {
  return shape.kind == CENSUS_READ && !(shape.consumers & ~records_anonymous_readers);
}

// Never 0. These need the engine lock.
uint32_t shapes_number(Shape shape);
uint32_t shapes_number_cluster(Shape shape, const ClusterPart *parts, size_t count);

// How many records one of the access's values takes.
static inline size_t shape_value_records(Shape shape) {
  bool has_value = records_have_values && shape.kind != CENSUS_EXECUTE && !shape.by_kernel;
  return has_value ? ALIGN_UP(shape.size, sizeof(Record)) / sizeof(Record) : 0;
}

// The same for the whole access.
static inline size_t shape_records(Shape shape) {
  return 1 + shape_value_records(shape) * (shape.kind == CENSUS_WRITE ? 2 : 1);
}
