// Where the nodes of the raw file's trees are in the profile. The call paths must have been exported, with frames kept.
#pragma once

#include "import/counts/ledger.h"
#include "import/paths/trees.h"

typedef struct {
  uint32_t scope, node;
} ProfileNodeId;

typedef struct {
  const Trees *trees;
  Map scopes;            // by thread id and region id, to an index plus one
  Map first_trees;       // by id, the same
  uint32_t *next_trees;  // with the same id, for other regions; the same
} NodePlaces;

NodePlaces node_places_index(const Trees *trees, const Ledger *ledger);
// Its scope is PROFILE_NONE if the node's region was discarded.
ProfileNodeId node_places_find(const NodePlaces *places, uint32_t tree_id, uint32_t raw_node);
void node_places_free(NodePlaces *places);
