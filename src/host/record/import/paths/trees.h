// The raw file's call trees and their edges, as the engine wrote them.
#pragma once

#include "import/names/spaces.h"
#include "raw/paths.h"
#include "raw/reader.h"
#include "raw/regions.h"

// A location's space is PROFILE_NONE where the edge has no site, or its callee is not code.
typedef struct {
  Location site, callee;
  uint32_t kind;  // RawEdgeKind
} TreeEdge;

typedef struct {
  uint64_t instructions, calls;
  uint32_t parent;  // a lower index
  uint32_t edge;    // its id, until the tree is merged
} TreeNode;

typedef struct {
  uint64_t offset;
  uint32_t first_node, count;
} TreePart;

typedef struct {
  uint32_t id, thread, region;
  VECTOR(TreePart) parts;
  VECTOR(RawRegionRoot) roots;
  // From trees_read on.
  VECTOR(TreeNode) nodes;
  uint32_t running;          // a node's index
  VECTOR(uint32_t) origins;  // each node's index in the raw file, if the tree was split
  VECTOR(uint32_t)
  frames;                  // with times or stretches, after the export: for each node, the profile's that took its cost
  VECTOR(bool) is_folded;  // the same: whether that is its parent's too
} Tree;

// Start with a zeroed one, and set the reader and the spaces. Each map gives an index plus one.
typedef struct {
  RawReader *reader;
  Spaces *spaces;
  VECTOR(TreeEdge) edges;  // processes that run the same code share them
  VECTOR(Tree) all;
  Map edges_by_id, edges_by_hash, trees_by_id;
} Trees;

void trees_add_edge(Trees *trees, uint32_t log, const RawEdge *raw);
void trees_add_nodes(Trees *trees, const RawNodes *raw);
void trees_add_root(Trees *trees, const RawRegionRoot *raw);

// Copies the nodes as they are now. Read the logs and the counters after this, so that every edge is known and no tree
// has more instructions than its thread. What belongs to other regions becomes trees of its own.
void trees_read(Trees *trees);
// The index of the node that the raw file has at this one, or PROFILE_NONE if that is another region's.
uint32_t tree_find_node(const Tree *tree, uint32_t raw_index);
void trees_free(Trees *trees);
