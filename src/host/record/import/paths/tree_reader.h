// Reads a generation of a call tree, cell by cell. Whatever it gives has been checked.
#pragma once

#include "import/paths/trees.h"

#define TREE_NO_STEP UINT32_MAX

enum { TREE_MOST_CELLS_AHEAD = 16384 };  // at a time

typedef struct {
  uint32_t index;
  uint32_t step;    // in Trees.steps; TREE_NO_STEP for a cell that is no node, or that was read ahead
  uint32_t parent;  // a lower index
  uint32_t region;  // of a child of the root
  uint64_t instructions, calls;
} TreeCell;

// Start with a zeroed one, which serves for one generation after another.
typedef struct {
  Trees *trees;
  const Generation *generation;
  uint32_t count, running;  // of cells, and an index
  TreeCell cell;
  bool keeps_to_files;  // and then it stops at other code, and sets:
  bool has_stopped;

  uint32_t read_ahead;  // cells
  bool is_in_room;
  Packed copy;  // the generation's, which may have moved by the next
  Packer bytes;
  Unpacker unpacker;
  RawSpot latest_spot;
  VECTOR(RawCell) batch;  // from the room
  uint32_t batch_start;
  VECTOR(struct TreeSlot) slots;
  VECTOR(struct TreeSpot) spots;
  Map spot_numbers;
} TreeReader;

void tree_reader_open(TreeReader *reader, Trees *trees, const Generation *generation);
// Moves `cell` on, from index 1.
bool tree_reader_next(TreeReader *reader);

// The steps of a room can be read ahead, while its thread still counts. This copies the cells that are new to the
// reader, which starts zeroed. Once the logs show that the room was not packed meanwhile, tree_reader_next may give
// them. Returns whether there are any.
bool tree_reader_copy_ahead(TreeReader *reader, Trees *trees, const Generation *generation);
// Starts again, for the counts, when that generation is complete.
void tree_reader_rewind(TreeReader *reader, const Generation *generation);

void tree_reader_free(TreeReader *reader);
