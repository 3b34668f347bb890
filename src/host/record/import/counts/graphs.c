// The uncounted arcs of a unit form a tree. A vertex with one unknown arc left gives that arc's flow, so the tree is
// peeled from its leaves towards the outside. The order is found once per shape, and replayed for each thread.
#include "import/counts/graphs.h"

#include <string.h>

enum { OUTSIDE = 0, MAX_ARCS = RAW_MAX_BLOCKS * RAW_ARC_KINDS, MAX_VERTICES = 2 * RAW_MAX_BLOCKS + 1 };

typedef struct ShapeBlock ShapeBlock;

typedef struct {
  uint16_t arc;
  uint16_t from, to;  // vertices
} Arc;

// Set in the number of a derived arc that is solved at its `to` vertex, not its `from`.
enum { SOLVED_AT_END = 1 << 15 };

static const Arc *counted_arcs(const Shape *shape) { return (const Arc *)(shape->blocks + shape->block_count); }
static uint16_t in_vertex(unsigned block) { return block == RAW_OUTSIDE ? OUTSIDE : (uint16_t)(2 * block + 1); }

static Arc arc_numbered(const ShapeBlock *blocks, unsigned arc) {
  const ShapeBlock *block = &blocks[arc / RAW_ARC_KINDS];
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
static bool plan(const ShapeBlock *blocks, Shape *sizes, Arc *arcs) {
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

static const Shape *new_shape(Graphs *graphs, const ShapeBlock *blocks, uint16_t block_count) {
  Shape sizes = {.block_count = block_count};
  Arc arcs[MAX_ARCS];
  if (!plan(blocks, &sizes, arcs)) return NULL;
  size_t block_bytes = block_count * sizeof *blocks;
  size_t arc_bytes = (sizes.counter_count + sizes.derived_count) * sizeof *arcs;
  Shape *shape = arena_allocate(&graphs->arena, sizeof *shape + block_bytes + arc_bytes);
  *shape = sizes;
  memcpy(shape->blocks, blocks, block_bytes);
  memcpy(shape->blocks + block_count, arcs, arc_bytes);
  return shape;
}

static const Shape *shape_of(Graphs *graphs, const RawUnit *unit) {
  ShapeBlock blocks[RAW_MAX_BLOCKS];
  for (uint32_t i = 0; i < unit->block_count; i++) {
    const RawBlock *raw = &unit->blocks[i];
    blocks[i] = (ShapeBlock){raw->taken, raw->next, raw->arcs, raw->counted};
  }
  size_t size = unit->block_count * sizeof *blocks;
  uint64_t key = hash_bytes(blocks, size);
  const Shape *shape = map_get_pointer(&graphs->shapes, key);
  if (shape && shape->block_count == unit->block_count && memcmp(shape->blocks, blocks, size) == 0) return shape;
  if ((shape = new_shape(graphs, blocks, unit->block_count))) map_put(&graphs->shapes, key, (uintptr_t)shape);
  return shape;
}

// The caller fills in the pieces.
static Graph *new_graph(Graphs *graphs, const Shape *shape) {
  Graph *graph = arena_allocate(&graphs->arena, sizeof *graph + shape->block_count * sizeof *graph->pieces);
  graph->shape = shape;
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

static bool has_pieces_of(const Graph *graph, const Pieces *pieces, const RawUnit *unit, Location base) {
  const uint8_t *bytes = code_of(unit);
  for (uint32_t i = 0; i < unit->block_count; bytes = code_after(unit, &unit->blocks[i++], bytes))
    if (!piece_is(&pieces->all.items[graph->pieces[i]], location_of(&unit->blocks[i], base), bytes,
                  unit->blocks[i].size))
      return false;
  return true;
}

const Graph *graphs_intern(Graphs *graphs, Pieces *pieces, const RawUnit *unit, Location base) {
  const Shape *shape = shape_of(graphs, unit);
  if (!shape) return NULL;
  uint64_t key = hash_bytes(unit->blocks, unit->block_count * sizeof(RawBlock)) + hash_bytes(&base.position, 8) +
                 ((uint64_t)base.space << 40);
  const Graph *known = map_get_pointer(&graphs->known, key);
  if (known && known->shape == shape && has_pieces_of(known, pieces, unit, base)) return known;

  const RawBlock *end = unit->blocks + unit->block_count;
  const uint8_t *bytes = code_of(unit);
  for (const RawBlock *raw = unit->blocks; raw < end; bytes = code_after(unit, raw++, bytes))
    pieces_prefetch(pieces, location_of(raw, base), bytes, raw->size);
  Graph *graph = new_graph(graphs, shape);
  bytes = code_of(unit);
  for (const RawBlock *raw = unit->blocks; raw < end; bytes = code_after(unit, raw++, bytes))
    graph->pieces[raw - unit->blocks] =
        pieces_intern(pieces, location_of(raw, base), bytes, raw->size, unit->has_steps);
  map_put(&graphs->known, key, (uintptr_t)graph);
  return graph;
}

const Graph *graphs_add(Graphs *graphs, Pieces *pieces, const RawUnit *unit, Location base) {
  if (!unit->has_steps) return graphs_intern(graphs, pieces, unit, base);
  const Shape *shape = shape_of(graphs, unit);
  if (!shape) return NULL;
  Graph *graph = new_graph(graphs, shape);
  const uint8_t *bytes = code_of(unit);
  for (uint32_t i = 0; i < unit->block_count; i++) {
    graph->pieces[i] = pieces_add(pieces, location_of(&unit->blocks[i], base), bytes, unit->blocks[i].size);
    uint16_t steps = pieces->all.items[graph->pieces[i]].instruction_count;
    bytes = steps ? bytes + unit->blocks[i].size + steps : code_after(unit, &unit->blocks[i], bytes);
  }
  return graph;
}

void graphs_free(Graphs *graphs) {
  map_free(&graphs->known);
  map_free(&graphs->shapes);
  arena_free(&graphs->arena);
}

void graph_flow_start(GraphFlow *flow, const Shape *shape) {
  flow->shape = shape;
  memset(flow->arcs, 0, shape->block_count * RAW_ARC_KINDS * sizeof *flow->arcs);
  memset(flow->surplus, 0, (2 * shape->block_count + 1) * sizeof *flow->surplus);
}

static void set_arc(GraphFlow *flow, Arc arc, uint64_t value) {
  flow->arcs[arc.arc & ~SOLVED_AT_END] = value;
  flow->surplus[arc.from] -= value;
  flow->surplus[arc.to] += value;
}

void graph_flow_count(GraphFlow *flow, uint32_t counter_in_graph, uint64_t value) {
  set_arc(flow, counted_arcs(flow->shape)[counter_in_graph], value);
}

void graph_flow_cut(GraphFlow *flow, uint32_t block, bool past_body, uint64_t value) {
  flow->surplus[in_vertex(block) + past_body] -= value;
}

void graph_flow_solve(GraphFlow *flow) {
  const Arc *derived = counted_arcs(flow->shape) + flow->shape->counter_count;
  for (const Arc *arc = derived; arc < derived + flow->shape->derived_count; arc++)
    set_arc(flow, *arc, arc->arc & SOLVED_AT_END ? -flow->surplus[arc->to] : flow->surplus[arc->from]);
}
