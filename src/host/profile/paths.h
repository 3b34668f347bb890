// A profile's call paths: one tree for the whole run, in which each scope has counts of its own.
//
// The tree stays packed until paths_open, so a view that needs no paths does not pay for them. In a scope's `paths`, a
// Count's `index` is a node, its `count` the node's own instructions, and its `taken` the node's calls.
#pragma once

#include "base/trie.h"
#include "profile/corrections.h"

enum { PATHS_MAX_DEPTH = 8192 };

typedef enum {
  EDGE_START,       // to where a thread began, or from a marker to its first function
  EDGE_CALL,        // by a call instruction
  EDGE_TAIL_CALL,   // by a jump to a function's entry
  EDGE_JUMP,        // by a jump into the middle of a function: no call
  EDGE_RECURSION,   // from a function to itself. Its node is a leaf with calls only; the cost stays in the parent.
  EDGE_SIGNAL,      // to the marker above a signal handler
  EDGE_STACK,       // to the marker above the code on a new stack
  EDGE_TRUNCATION,  // to the marker that stands for the frames which shortened paths have lost
  EDGE_KINDS,
} EdgeKind;

// A call site together with one function that it led to.
typedef struct {
  uint64_t site;    // the instruction's address
  uint32_t caller;  // the function that holds the site, which may be a cold part; PROFILE_NONE without a site
  uint32_t callee;  // PROFILE_NONE for a marker, or for code that is not known
  uint32_t kind;    // EdgeKind
} PathEdge;

// One way of reaching a function. Nodes are in preorder: a node's subtree is the nodes from it up to `end`.
typedef struct {
  uint32_t parent;
  uint32_t edge;
  uint32_t end;
  bool is_nested;  // its function or marker is also further out on the path, where its cost is already counted
  // Its site is in a guest: code that ran in another function's frame, as a cold part does. No call further out is that
  // guest's too.
  bool is_guests_call;
} PathNode;

// Node 0 is the root. It and its edge, edge 0, stand for no code. A zeroed one is empty.
typedef struct Paths {
  VECTOR(PathEdge) edges;
  VECTOR(PathNode) nodes;
  uint64_t *instructions, *calls;  // each node's own, summed over the scopes that were asked for
} Paths;

static inline bool profile_has_paths(const Profile *profile) { return profile->paths.count != 0; }

// The same, and if not, sets err to the remedy.
bool paths_are_recorded(const Profile *profile, Error *err);

// `scopes` has a flag for each scope, or is NULL for all. Fails if the profile has no paths, naming the remedy, or if
// they are malformed. Free the paths either way.
bool paths_open(const Profile *profile, const bool *scopes, Paths *paths, Error *err);
// Only the edges, which is quick. False if there are none, or they are malformed.
bool paths_open_edges(const Profile *profile, Paths *paths);
void paths_free(Paths *paths);

// Fills in the rest of nodes that have only their parents and edges.
void paths_find_extents(const Profile *profile, Paths *paths);
// Turns each node's own cost into its inclusive one.
void paths_sum_subtrees(const Paths *paths, uint64_t *costs);

// Each function's inclusive cost, in which recursion counts once, from the nodes' inclusive costs and the functions'
// own. `corrections` is for instructions, and else NULL. The caller frees the result.
uint64_t *paths_function_inclusive(const Profile *profile, const Paths *paths, const uint64_t *of_nodes,
                                   const uint64_t *own, const Corrections *corrections);

// Makes the nodes from a trie whose labels are edges, and returns the index of each of the trie's. The caller frees the
// result.
uint32_t *paths_put_in_preorder(const Trie *trie, Paths *paths);

// Packs the edges, and the nodes' parents and edges, into a profile whose scopes already have their counts. Fills in
// the rest of `paths`, and the functions' `inclusive` and `calls`.
void paths_store(Profile *profile, Paths *paths);
// The same in two steps, for a caller that sums the nodes' counts itself. The first does not use those.
void paths_store_tree(Profile *profile, Paths *paths);
void paths_store_totals(Profile *profile, Paths *paths);

static inline const PathEdge *paths_edge(const Paths *paths, uint32_t node) {
  return &paths->edges.items[paths->nodes.items[node].edge];
}
