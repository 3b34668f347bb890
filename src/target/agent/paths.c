// Makes the nodes of a tree, and writes them and their spots to the raw file.
#include "agent/paths.h"

#include <sys/param.h>

#include "agent/log.h"
#include "agent/thread.h"
#include "raw/recursion.h"

enum { FIRST_CELLS = 16, MAX_CELLS_AT_ONCE = 1 << 12, CELLS_OF_PATH = 3 };

// An edge's spots, found by a search tree as a Way is.
struct KnownEdge {
  Edge edge;
  uint32_t site;  // the callee has the next id
  struct KnownEdge *branches[1 << PATH_BRANCH_BITS];
};

static void add_room(Thread *thread, uint32_t first) {
  uint32_t count = first ? MIN(first, MAX_CELLS_AT_ONCE) : FIRST_CELLS;
  size_t size = sizeof(RawRoom) + count * sizeof(RawCell);
  RawRoom *record = thread_reserve(thread, RAW_ROOM, size);
  record->of = (RawGeneration){thread->series, thread->id, 0};
  record->first_cell = first;
  record->count = count;
  record->offset = raw_writer_offset_of(&agent.writer, &record->record) + sizeof *record;
  thread_publish(&record->record, size);
  thread->tree.next = (RawCell *)(record + 1);
  thread->tree.end = thread->tree.next + count;
}

static RawCell *add_cell(Thread *thread, RawCell cell) {
  Tree *tree = &thread->tree;
  if (tree->next == tree->end) add_room(thread, tree->root->count);
  *tree->next = cell;
  __atomic_store_n(&tree->root->count, tree->root->count + 1, __ATOMIC_RELEASE);
  return tree->next++;
}

static bool is_full(const Tree *tree) {
  static bool has_warned;
  if (tree->root->count + CELLS_OF_PATH <= RAW_MAX_CELLS) return false;
  lock_take();
  if (!has_warned)
    log_warn("a thread has too many call paths; the calls beyond that are timed, but have no path", "", "");
  has_warned = true;
  lock_release();
  return true;
}

Path *paths_start(Thread *thread) {
  add_room(thread, 0);
  thread->tree.root = &thread->tree.next++->root;
  thread->tree.root->count = 1;
  return thread_allocate(thread, sizeof(Path));
}

static bool is_same_edge(Edge left, Edge right) { return left.callee == right.callee && left.site == right.site; }

static uint32_t site_id(Thread *thread, const Path *parent, Edge edge) {
  struct KnownEdge **link = &thread->tree.edges;
  for (uint64_t hash = edge_hash(edge); *link; hash <<= PATH_BRANCH_BITS) {
    if (is_same_edge((*link)->edge, edge)) return (*link)->site;
    link = &(*link)->branches[hash >> (64 - PATH_BRANCH_BITS)];
  }
  struct KnownEdge *known = thread_allocate(thread, sizeof *known);
  known->edge = edge;
  known->site = RAW_FIRST_SPOT + thread->tree.root->count;
  RawSpot site = {edge.site,
                  edge.site && parent->edge.callee ? parent->edge.callee->mapping : 0,
                  (uint32_t)(agent.writer.log / RAW_PAGE),
                  edge.is_tail_call ? RAW_SPOT_JUMP : RAW_SPOT_CALL,
                  .id = known->site,
                  RAW_CELL_SPOT};
  add_cell(thread, (RawCell){.spot = site});
  add_cell(thread, (RawCell){.spot = {edge.callee->address, edge.callee->mapping, site.log_page, RAW_SPOT_ENTRY,
                                      .id = site.id + 1, RAW_CELL_SPOT}});
  *link = known;
  return known->site;
}

static RecursionStep step_of(const Path *parent, Edge edge, bool is_nested) {
  return (RecursionStep){(uintptr_t)parent, edge.site, (uintptr_t)edge.callee, (uintptr_t)edge.callee, is_nested};
}

static RecursionStep read_step(const void *unused, uintptr_t node) {
  (void)unused;
  const Path *path = (const Path *)node;
  return step_of(path->parent, path->edge, path->node && path->node->is_nested);
}

// NULL if there is no room for it.
__attribute__((nonnull)) static Path *find_or_make(Thread *thread, Path *parent, Edge edge) {
  const Path *outer = parent;
  while (outer && outer->edge.callee != edge.callee) outer = outer->parent;
  RecursionStep step = step_of(parent, edge, outer);
  Path *other = (Path *)recursion_parent(NULL, read_step, step);
  if (other != parent) {
    const Way *way = paths_way(thread, other, edge);
    return way == &thread->tree.detour ? NULL : way->to;
  }
  if ((other = (Path *)recursion_fold(NULL, read_step, step)) || is_full(&thread->tree)) return other;
  uint32_t site = site_id(thread, parent, edge);
  Path *path = thread_allocate(thread, sizeof *path);
  *path = (Path){NULL, parent, edge, .index = thread->tree.root->count};
  path->node =
      &add_cell(thread, (RawCell){.node = {.parent = parent->index, step.is_nested, .site = site, site + 1}})->node;
  return path;
}

// Past the limit a way is not kept, so that memory stops growing.
Way *paths_add_way(Thread *thread, Path *parent, Edge edge, Way **link) {
  Path *path = find_or_make(thread, parent, edge);
  Way *way = path ? thread_allocate(thread, sizeof *way) : &thread->tree.detour;
  *way = (Way){edge.callee, edge.site, path ? path : parent, .counted = path ? path->node : &thread->tree.spare};
  if (path) *link = way;
  return way;
}
