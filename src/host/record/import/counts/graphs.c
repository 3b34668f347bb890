// The uncounted arcs of a unit form a tree. A vertex with one unknown arc left gives that arc's flow, so the tree is
// peeled from its leaves towards the outside. The order is found once per graph, and replayed for each thread.
#include "import/counts/graphs.h"

#include <string.h>

enum { OUTSIDE = 0, MAX_ARCS = RAW_MAX_BLOCKS * RAW_ARC_KINDS, MAX_VERTICES = 2 * RAW_MAX_BLOCKS + 1 };

typedef struct {
  uint16_t arc;
  uint16_t from, to;  // vertices
} Arc;

// Set in the number of a derived arc that is solved at its `to` vertex, not its `from`.
enum { SOLVED_AT_END = 1 << 15 };

static const Arc *counted_arcs(const Graph *graph) { return (const Arc *)(graph->blocks + graph->block_count); }
static uint16_t in_vertex(unsigned block) { return block == RAW_OUTSIDE ? OUTSIDE : (uint16_t)(2 * block + 1); }

static Arc arc_numbered(const GraphBlock *blocks, unsigned arc) {
  const GraphBlock *block = &blocks[arc / RAW_ARC_KINDS];
  uint16_t in = in_vertex(arc / RAW_ARC_KINDS), out = in + 1;
  const uint16_t from[] = {OUTSIDE, in, out, out}, to[] = {in, out, in_vertex(block->taken), in_vertex(block->next)};
  return (Arc){(uint16_t)arc, from[arc % RAW_ARC_KINDS], to[arc % RAW_ARC_KINDS]};
}

// The unknown arcs at a vertex. When one is left, the exclusive or of their numbers is its number.
typedef struct {
  uint16_t count, numbers;
} Unknowns;

static void toggle_arc(Unknowns *vertices, Arc arc, int change) {
  vertices[arc.from].count += change;
  vertices[arc.from].numbers ^= arc.arc;
  vertices[arc.to].count += change;
  vertices[arc.to].numbers ^= arc.arc;
}

// Lists the counted arcs and then the derived ones. False if some cannot be derived.
static bool plan(const GraphBlock *blocks, Graph *sizes, Arc *arcs) {
  Unknowns vertices[MAX_VERTICES];
  unsigned vertex_count = 2 * sizes->block_count + 1, listed = 0;
  memset(vertices, 0, vertex_count * sizeof *vertices);
  for (unsigned block = 0; block < sizes->block_count; block++) {
    for (unsigned kinds = blocks[block].arcs; kinds; kinds &= kinds - 1) {
      unsigned kind = (unsigned)__builtin_ctz(kinds);
      Arc arc = arc_numbered(blocks, block * RAW_ARC_KINDS + kind);
      if (blocks[block].counted >> kind & 1) {
        arcs[listed++] = arc;
      } else {
        toggle_arc(vertices, arc, 1);
        sizes->derived_count++;
      }
    }
  }
  sizes->counter_count = (uint16_t)listed;
  for (unsigned start = 1; start < vertex_count; start++) {
    for (unsigned vertex = start; vertex != OUTSIDE && vertices[vertex].count == 1;) {
      Arc arc = arc_numbered(blocks, vertices[vertex].numbers);
      toggle_arc(vertices, arc, -1);
      if (vertex == arc.to) arc.arc |= SOLVED_AT_END;
      arcs[listed++] = arc;
      vertex = vertex == arc.to ? arc.from : arc.to;
    }
  }
  return listed == (unsigned)sizes->counter_count + sizes->derived_count;
}

static const Graph *new_graph(Graphs *graphs, const GraphBlock *blocks, uint16_t block_count) {
  Graph sizes = {.block_count = block_count};
  Arc arcs[MAX_ARCS];
  if (!plan(blocks, &sizes, arcs)) return NULL;
  size_t block_bytes = block_count * sizeof *blocks;
  size_t arc_bytes = (sizes.counter_count + sizes.derived_count) * sizeof *arcs;
  Graph *graph = arena_allocate(&graphs->arena, sizeof *graph + block_bytes + arc_bytes);
  *graph = sizes;
  memcpy(graph->blocks, blocks, block_bytes);
  memcpy(graph->blocks + block_count, arcs, arc_bytes);
  return graph;
}

static Location location_of(const RawBlock *block, Location base) {
  return (Location){base.position + block->offset, base.space};
}

static const uint8_t *code_of(const RawUnit *unit) { return (const uint8_t *)(unit->blocks + unit->block_count); }

static const uint8_t *code_after(const RawUnit *unit, const RawBlock *block, const uint8_t *bytes) {
  const RawStep *step = (const RawStep *)(bytes + block->size);
  for (size_t at = 0; unit->has_steps && at < block->size;) at += step++->length;
  return (const uint8_t *)step;
}

static bool graph_is(const Graph *graph, const Pieces *pieces, const RawUnit *unit, Location base) {
  if (graph->block_count != unit->block_count) return false;
  const uint8_t *bytes = code_of(unit);
  for (uint32_t i = 0; i < unit->block_count; bytes = code_after(unit, &unit->blocks[i++], bytes)) {
    const RawBlock *raw = &unit->blocks[i];
    const GraphBlock *block = &graph->blocks[i];
    if (block->taken != raw->taken || block->next != raw->next || block->arcs != raw->arcs ||
        block->counted != raw->counted ||
        !piece_is(&pieces->all.items[block->piece], location_of(raw, base), bytes, raw->size))
      return false;
  }
  return true;
}

const Graph *graphs_intern(Graphs *graphs, Pieces *pieces, const RawUnit *unit, Location base) {
  uint64_t key = hash_bytes(unit->blocks, unit->block_count * sizeof(RawBlock)) + hash_bytes(&base.position, 8) +
                 ((uint64_t)base.space << 40);
  const Graph *graph = map_get_pointer(&graphs->known, key);
  if (graph && graph_is(graph, pieces, unit, base)) return graph;

  const RawBlock *end = unit->blocks + unit->block_count;
  const uint8_t *bytes = code_of(unit);
  for (const RawBlock *raw = unit->blocks; raw < end; bytes = code_after(unit, raw++, bytes))
    pieces_prefetch(pieces, location_of(raw, base), bytes, raw->size);
  GraphBlock blocks[RAW_MAX_BLOCKS];
  bytes = code_of(unit);
  for (const RawBlock *raw = unit->blocks; raw < end; bytes = code_after(unit, raw++, bytes)) {
    uint32_t piece = pieces_intern(pieces, location_of(raw, base), bytes, raw->size, unit->has_steps);
    blocks[raw - unit->blocks] = (GraphBlock){piece, raw->taken, raw->next, raw->arcs, raw->counted};
  }
  graph = new_graph(graphs, blocks, unit->block_count);
  if (graph) map_put(&graphs->known, key, (uintptr_t)graph);
  return graph;
}

const Graph *graphs_add(Graphs *graphs, Pieces *pieces, const RawUnit *unit, Location base) {
  if (!unit->has_steps) return graphs_intern(graphs, pieces, unit, base);
  GraphBlock blocks[RAW_MAX_BLOCKS];
  const uint8_t *bytes = code_of(unit);
  for (const RawBlock *raw = unit->blocks; raw < unit->blocks + unit->block_count;
       bytes = code_after(unit, raw++, bytes))
    blocks[raw - unit->blocks] = (GraphBlock){pieces_add(pieces, location_of(raw, base), bytes, raw->size), raw->taken,
                                              raw->next, raw->arcs, raw->counted};
  return new_graph(graphs, blocks, unit->block_count);
}

void graphs_free(Graphs *graphs) {
  map_free(&graphs->known);
  arena_free(&graphs->arena);
}

void graph_flow_start(GraphFlow *flow, const Graph *graph) {
  flow->graph = graph;
  memset(flow->arcs, 0, graph->block_count * RAW_ARC_KINDS * sizeof *flow->arcs);
  memset(flow->surplus, 0, (2 * graph->block_count + 1) * sizeof *flow->surplus);
}

static void set_arc(GraphFlow *flow, Arc arc, uint64_t value) {
  flow->arcs[arc.arc & ~SOLVED_AT_END] = value;
  flow->surplus[arc.from] -= value;
  flow->surplus[arc.to] += value;
}

void graph_flow_count(GraphFlow *flow, uint32_t counter_in_graph, uint64_t value) {
  set_arc(flow, counted_arcs(flow->graph)[counter_in_graph], value);
}

void graph_flow_cut(GraphFlow *flow, uint32_t block, bool past_body, uint64_t value) {
  flow->surplus[in_vertex(block) + past_body] -= value;
}

void graph_flow_solve(GraphFlow *flow) {
  const Arc *derived = counted_arcs(flow->graph) + flow->graph->counter_count;
  for (const Arc *arc = derived; arc < derived + flow->graph->derived_count; arc++)
    set_arc(flow, *arc, arc->arc & SOLVED_AT_END ? -flow->surplus[arc->to] : flow->surplus[arc->from]);
}
