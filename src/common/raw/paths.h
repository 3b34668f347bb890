// Call paths in the raw file. Each thread has a tree of its own, and each node is one way of reaching a function: a
// step from a site to a callee, taken in a parent node.
//
// A tree is an array of cells, and needs nothing else to be understood: a cell says what a spot is before any node
// names it. A tree that has grown large, or whose thread has ended, is packed into the log (see cells.h). The thread
// goes on in the same room with a new generation, which starts with the paths that are open. Cells are numbered through
// all generations, and other records name a node by its tree and that number.
#pragma once

#include "raw/format.h"

enum {
  RAW_DEFAULT_MAX_PATHS = 16 << 20,
  RAW_MAX_PATHS = 32 << 20,  // the most that RawHeader.max_paths may ask for
  RAW_MAX_CELLS = 8 << 20,   // in one generation
};

// A spot is a site or a callee. Its id means the same throughout a generation, and is never one of these, which stand
// for the site of a step that has none.
enum {
  RAW_SITE_NONE,    // a return that leads into generated code, and is not that of a known call
  RAW_SITE_START,   // to where a thread began, which may be in the middle of a function
  RAW_SITE_SIGNAL,  // to a handler, from the node that was interrupted
  RAW_SITE_STACK,   // to the first code on a new stack, from the thread's start node
  RAW_FIRST_SPOT,
};

typedef enum {
  RAW_SPOT_CALL,
  RAW_SPOT_JUMP,
  RAW_SPOT_INDIRECT_JUMP,
  RAW_SPOT_ENTRY,      // of a function or of a cold part; or code about which its file says nothing
  RAW_SPOT_MIDDLE,     // of one of those
  RAW_SPOT_GENERATED,  // only a perf map can say what function it belongs to
  RAW_SPOT_KINDS,
} RawSpotKind;

// PLT stubs get no node: the site is the call or jump that led to the stub, the callee is where the stub went, and the
// stub's instructions are the caller's own. That may be the dynamic linker's resolver, which then makes a tail call.
//
// Recursion is folded as recursion.h says. A forked child starts with a copy of the path that forked, with no counts.
typedef struct {
  uint64_t instructions;  // its own. Those of the running node are off by what its unit has yet to add.
  uint64_t calls;
  uint32_t parent : 31;    // a lower index
  uint32_t is_nested : 1;  // its function is also further out on its path
  uint32_t children;       // the engine's own
  uint32_t site, callee;
} RawNode;

// In the place of a node's callee, for the other cells.
enum { RAW_CELL_ROOT, RAW_CELL_SPOT, RAW_CELL_REGION };

// Cell 0, which stands for no code.
typedef struct {
  uint64_t unused[2];
  uint32_t count;  // of cells; stored after the last of them
  uint32_t children;
  uint32_t running;  // that node's distance from here, in bytes
  uint32_t tag;
} RawRoot;

typedef struct {
  TargetAddress address;  // of the instruction itself
  uint32_t mapping;       // 0 for a callee that is not code, and for a call from code without probes
  uint32_t log_page;      // where the log starts that has the units of this code, in pages
  uint32_t kind;          // RawSpotKind
  uint32_t unused;
  uint32_t id;
  uint32_t tag;
} RawSpot;

typedef union {
  RawNode node;
  RawRoot root;
  RawSpot spot;
  struct {
    uint32_t unused[6];
    uint32_t id;  // the root's children from here on, with all below them, belong to it. Before any, they do to 0.
    uint32_t tag;
  } region;
} RawCell;

_Static_assert(sizeof(RawCell) == 32, "two cells fill a cache line");

typedef struct {
  uint32_t tree;  // the id of its thread; or for probes, of its series of times
  uint32_t thread;
  uint32_t first_number;  // that of its cell 0
} RawGeneration;

// Part of a generation's room: `count` cells, from index first_cell on.
typedef struct {
  RawRecord record;
  RawGeneration of;
  uint32_t first_cell;
  uint32_t count;
  uint32_t unused;
  uint64_t offset;  // in the raw file
} RawRoom;

// Part of a packed generation. Once the last is published, the room means nothing.
typedef struct {
  RawRecord record;
  RawGeneration of;
  uint32_t size;
  uint32_t is_last;
  uint8_t bytes[];
} RawPackedCells;
