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

// Where values are wanted, each is followed by its value and then, for a write, by the old one, in whole records.
typedef struct {
  TargetAddress address;
  union {
    struct {
      uint32_t shape;
      NodeOffset node;  // that was running; 0 for the same as in the record before
    };
    uint64_t key;
  };
} Record;

// The record's key with its node filled in. `carried` keeps the node for the next record, and starts as 0.
static inline uint64_t record_key(const Record *record, uint64_t *carried) {
  uint64_t key = record->key, node = key & ~(uint64_t)UINT32_MAX;
  __asm__("test %1, %1; cmovnz %1, %0" : "+r"(*carried) : "r"(node) : "cc");  // gcc would branch, and often mispredict
  return key | *carried;
}

static inline NodeOffset key_node(uint64_t key) { return (NodeOffset)(key >> 32); }

// A hash of so many bits. Shapes are numbered in the order of the code, and those of one node stay side by side.
static inline size_t key_slot(uint64_t key, int bits) {
  return key * (((uint64_t)1 << (64 - bits)) + 0x278dde7) >> (64 - bits);
}

// Who wants each kind of access that one instruction makes.
typedef struct {
  Consumers reads, writes, executions;
} Interest;

extern Shape *shapes;  // by number; the engine lock keeps them from moving
extern bool records_have_values;
extern Consumers records_anonymous_readers;  // those that need no context for a read

// Never 0. Needs the engine lock.
uint32_t shapes_number(Shape shape);

// How many records one of the access's values takes.
static inline size_t shape_value_records(Shape shape) {
  bool has_value = records_have_values && shape.kind != CENSUS_EXECUTE && !shape.by_kernel;
  return has_value ? ALIGN_UP(shape.size, sizeof(Record)) / sizeof(Record) : 0;
}

// The same for the whole access.
static inline size_t shape_records(Shape shape) {
  return 1 + shape_value_records(shape) * (shape.kind == CENSUS_WRITE ? 2 : 1);
}
