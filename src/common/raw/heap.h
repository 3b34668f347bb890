// The heap in the raw file. Each address space has a RawHeap, and each of its threads' trees has sites and calls.
// Everything is updated in place, so nothing is owed at the end but the scan for leaks.
#pragma once

#include "raw/format.h"

enum { RAW_MAX_HEAP_SAMPLES = 512 };

// What an allocator's argument means. profile/heap.h has the same order.
typedef enum {
  RAW_HEAP_POINTER,  // the block to release
  RAW_HEAP_OUT,      // where the new block's address goes, if the result is 0
  RAW_HEAP_ALIGNMENT,
  RAW_HEAP_COUNT,
  RAW_HEAP_SIZE,
  RAW_HEAP_ROLES,
} RawHeapRole;

typedef enum {
  RAW_ALLOCATOR_BASIC,     // the C library's interface
  RAW_ALLOCATOR_OPERATOR,  // new or delete: its blocks may lie within those of the C library
  RAW_ALLOCATOR_NAMED,     // by the user: its blocks may lie within those of either
  RAW_ALLOCATOR_FORWARDS,  // it returns the block of the allocator that it calls, and keeps nothing
  RAW_ALLOCATOR_EXIT,      // no allocator, but exit(3): the frames below it hold no roots
  RAW_ALLOCATOR_EXEC,      // the same for execvp(3) and its like
  RAW_ALLOCATOR_HIDDEN,    // no function, but the file may have an allocator that cannot be found
  RAW_ALLOCATOR_BUFFERS,   // no allocator, but it calls one for a stream's buffer, in which pointers can only be stale
  RAW_ALLOCATOR_KEEPS,     // no allocator, but what it gets from one lasts until exit, where musl forgets it
} RawAllocatorKind;

// How a function differs from those of the C library.
typedef enum {
  RAW_FORM_USUAL,
  RAW_FORM_ALWAYS_FREES,   // the old block, even if it fails
  RAW_FORM_IN_PLACE,       // it returns the size that the old block now has
  RAW_FORM_STRING,         // its block is the string that it returns, unless that is its `size` argument
  RAW_FORM_DESTROYS_HEAP,  // the one that is its first argument, with every block in it
  RAW_FORM_DELETES_HEAP,   // but keeps the blocks
  RAW_FORM_CHOOSES_HEAP,   // for the thread's later calls
} RawAllocatorForm;

// The answer to a question about RAW_TOPIC_ALLOCATORS is an array of these.
typedef struct {
  uint64_t offset;                 // of the function's entry, in the file
  uint8_t places[RAW_HEAP_ROLES];  // which argument has each role, from 1 to 6; or 0
  uint8_t kind;                    // RawAllocatorKind
  uint8_t form;                    // RawAllocatorForm
  uint8_t takes_heap;              // as its first argument
  uint8_t fills_file;              // the file is a library with no other job
} RawAllocator;

typedef struct {
  uint64_t reading;  // of the clock: see times.h
  uint64_t live_bytes;
  uint64_t most_bytes;  // since the sample before
} RawHeapSample;

// A scan at an exec holds only if the exec succeeded.
typedef enum { RAW_SCAN_NONE, RAW_SCAN_AT_EXEC, RAW_SCAN_AT_END } RawScan;

typedef struct {
  RawRecord record;
  uint32_t id;
  uint32_t process;
  uint16_t scan;         // RawScan
  uint16_t is_followed;  // an allocator was found, and no program hides one
  uint32_t sample_count;
  RawHeapSample samples[RAW_MAX_HEAP_SAMPLES];
} RawHeap;

enum { RAW_DOUBLE_FREE, RAW_WILD_FREE, RAW_BAD_FREE_KINDS };

// A node that is an allocator's. The heap's peak is the greatest `peak_seen`. A site's share of it is `live_bytes`,
// less `since_peak` if it has seen that peak.
typedef struct {
  uint32_t node;  // stored last; 0 in an item not yet used
  uint32_t unused;
  uint64_t allocations, bytes, temporary;
  uint64_t live_bytes, live_blocks;
  uint64_t peak_seen, since_peak;
  uint64_t lost_bytes, lost_blocks, indirect_bytes, interior_bytes;
  struct {
    uint64_t count;
    TargetAddress first;
  } bad_frees[RAW_BAD_FREE_KINDS];
  uint32_t origin_tree, origin_node;  // the site of the first block that it freed twice, or 0
} RawHeapSite;

typedef struct {
  uint32_t node;   // stored last; 0 in an item not yet used
  uint32_t roles;  // bit N: arguments[N] is set
  uint64_t reading;
  uint64_t arguments[RAW_HEAP_ROLES];
  TargetAddress result;
} RawHeapCall;

typedef enum { RAW_HEAP_SITES, RAW_HEAP_CALLS, RAW_HEAP_ITEM_KINDS } RawHeapItemKind;

// An array of one of those two follows.
typedef struct {
  RawRecord record;
  uint32_t kind;  // RawHeapItemKind
  uint32_t heap;
  uint32_t tree;
  uint32_t unused;
} RawHeapItems;
