// Makes the nodes of a tree, and writes them and their edges to the raw file.
#include "agent/paths.h"

#include <sys/param.h>

#include "agent/log.h"
#include "agent/thread.h"

enum { FIRST_NODES = 8, MAX_NODES_AT_ONCE = 1 << 12 };

// An edge's record, found by a search tree as a Way is.
struct KnownEdge {
  Edge edge;
  uint32_t id;
  struct KnownEdge *branches[1 << PATH_BRANCH_BITS];
};

static void warn_once(bool *has_warned, const char *text) {
  if (*has_warned) return;
  *has_warned = true;
  lock_take();
  log_warn(text, "; the calls beyond that are timed, but have no path", "");
  lock_release();
}

static bool grow(Thread *thread) {
  static bool has_warned;
  Tree *tree = &thread->tree;
  RawHeader *header = agent.writer.header;
  uint32_t count = tree->count ? MIN(tree->count, MAX_NODES_AT_ONCE) : FIRST_NODES;
  uint64_t limit = header->max_nodes ? header->max_nodes : RAW_DEFAULT_MAX_NODES;
  if (tree->count && __atomic_add_fetch(&header->nodes_taken, count, __ATOMIC_RELAXED) > limit) {
    warn_once(&has_warned, "the run has too many call paths (see CENSUS_MAX_PATHS)");
    return false;
  }
  size_t size = sizeof(RawNodes) + count * sizeof(RawNode);
  RawNodes *record = thread_reserve(thread, RAW_NODES, size);
  record->tree = thread->series;
  record->thread = thread->id;
  record->first_node = tree->count;
  record->count = count;
  record->offset = raw_writer_offset_of(&agent.writer, &record->record) + sizeof *record;
  thread_publish(&record->record, size);
  tree->next = (RawNode *)(record + 1);
  tree->end = tree->next + count;
  return true;
}

Path *paths_start(Thread *thread) {
  grow(thread);
  Path *root = thread_allocate(thread, sizeof *root);
  root->node = thread->tree.next++;
  thread->tree.count++;
  return root;
}

static bool is_same_edge(Edge left, Edge right) { return left.callee == right.callee && left.site == right.site; }

static uint32_t edge_id(Thread *thread, const Path *parent, Edge edge) {
  struct KnownEdge **link = &thread->tree.edges;
  for (uint64_t hash = edge_hash(edge); *link; hash <<= PATH_BRANCH_BITS) {
    if (is_same_edge((*link)->edge, edge)) return (*link)->id;
    link = &(*link)->branches[hash >> (64 - PATH_BRANCH_BITS)];
  }
  struct KnownEdge *known = thread_allocate(thread, sizeof *known);
  known->edge = edge;
  RawEdge *record = thread_reserve(thread, RAW_EDGE, sizeof *record);
  record->id = known->id = raw_writer_new_id(&agent.writer);
  record->kind = edge.is_tail_call ? RAW_EDGE_TAIL_CALL : RAW_EDGE_CALL;
  record->site_mapping = edge.site && parent->edge.callee ? parent->edge.callee->mapping : 0;
  record->callee_mapping = edge.callee->mapping;
  record->site = edge.site;
  record->callee = edge.callee->address;
  thread_publish(&record->record, sizeof *record);
  *link = known;
  return known->id;
}

// Whether every function from `path` up to `ancestor` is also on the ancestor's own path.
static bool adds_no_function(const Path *path, const Path *ancestor) {
  for (; path != ancestor; path = path->parent) {
    const Path *above = ancestor;
    while (above && above->edge.callee != path->edge.callee) above = above->parent;
    if (!above) return false;
  }
  return true;
}

// NULL if there is no room for it.
static Path *find_or_make(Thread *thread, Path *parent, Edge edge) {
  static bool has_warned;
  // All of a function's calls to itself hang from its outermost node, however they nest.
  if (parent->edge.callee == edge.callee && parent->parent->edge.callee == edge.callee) {
    const Way *way = paths_way(thread, parent->parent, edge);
    return way->counted == &thread->tree.spare ? NULL : way->to;
  }
  Path *above = parent;
  while (above && !is_same_edge(above->edge, edge)) above = above->parent;
  if (above && adds_no_function(parent, above)) return above;
  if (parent->depth >= RAW_MAX_TREE_DEPTH) {
    warn_once(&has_warned, "call paths are too deep");
    return NULL;
  }
  Tree *tree = &thread->tree;
  if (tree->next == tree->end && !grow(thread)) return NULL;
  Path *path = thread_allocate(thread, sizeof *path);
  *path = (Path){NULL, parent, edge, tree->next++, tree->count++, parent->depth + 1};
  path->node->parent = parent->index;
  __atomic_store_n(&path->node->edge, edge_id(thread, parent, edge), __ATOMIC_RELEASE);
  return path;
}

// Past the limits a way is not kept, so that memory stops growing.
Way *paths_add_way(Thread *thread, Path *parent, Edge edge, Way **link) {
  Path *path = find_or_make(thread, parent, edge);
  Way *way = path ? thread_allocate(thread, sizeof *way) : &thread->tree.detour;
  *way = (Way){edge.callee, edge.site, path ? path : parent, .counted = path ? path->node : &thread->tree.spare};
  if (path) *link = way;
  return way;
}
