// Pieces are sorted into clusters of those that touch or overlap. Nearly every cluster is plain: its pieces agree on
// what the instructions are, so it can be cut at their ends alone. The others are taken apart into their distinct
// instructions. Two threads take half of the clusters each.
#include "import/counts/atoms.h"

#include <string.h>

#include "base/job.h"

// The start of a piece, or the target of a branch.
typedef struct {
  uint64_t position;
  uint32_t space;
  uint32_t piece;  // PROFILE_NONE for a target
} Mark;

typedef VECTOR(Mark) Marks;

// A distinct instruction.
typedef struct {
  const uint8_t *bytes;
  uint32_t offset;  // in the cluster
  uint32_t atom;    // the one that it starts, plus one
  Step step;
  bool starts_piece, ends_piece, is_placed;
} Node;

// A byte of the cluster.
typedef struct {
  uint32_t node;  // one that starts here, plus one
  bool has_end;   // one ends here
  bool is_break;  // nothing is joined across this
} Spot;

typedef struct {
  const Pieces *pieces;
  Functions *functions;
  pthread_mutex_t *functions_lock;
  Marks marks;  // borrowed
  Atoms atoms;
  Location start;                 // of the cluster
  VECTOR(uint64_t) cuts, breaks;  // of a plain one, a bit for each byte
  VECTOR(Node) nodes;
  VECTOR(Spot) spots;
  VECTOR(uint32_t) visits;  // the nodes of each piece in turn
  Map versions;             // a hash of an offset and bytes to a node plus one, for all but the first at each offset
  Location stretch_start;
  Stretch stretch;
} Cutter;

enum { DIGIT_BITS = 13, DIGITS = 1 << DIGIT_BITS, MANY_MARKS = 20000 };

static uint64_t sort_word(const Mark *mark, bool of_space) { return of_space ? mark->space : mark->position; }

// A radix sort by one word, which passes over the bits in which the marks differ.
static void sort_by_word(Marks *marks, Marks *spare, bool of_space) {
  uint64_t differing = 0;
  VECTOR_EACH(mark, marks) differing |= sort_word(mark, of_space) ^ sort_word(marks->items, of_space);
  while (differing) {
    unsigned shift = (unsigned)__builtin_ctzll(differing);
    differing &= ~((uint64_t)(DIGITS - 1) << shift);
    uint32_t starts[DIGITS + 1] = {0};
    VECTOR_EACH(mark, marks) starts[(sort_word(mark, of_space) >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
    VECTOR_EACH(mark, marks) spare->items[starts[(sort_word(mark, of_space) >> shift) % DIGITS]++] = *mark;
    Marks sorted = {spare->items, marks->count, spare->capacity};
    *spare = *marks;
    *marks = sorted;
  }
}

static Marks sorted_marks(const Pieces *pieces) {
  Marks marks = {0}, spare = {0};
  VECTOR_RESERVE(&marks, 2 * pieces->all.count);
  for (uint32_t i = 0; i < pieces->all.count; i++) {
    const Piece *piece = &pieces->all.items[i];
    if (!piece->ran) continue;
    marks.items[marks.count++] = (Mark){piece->position, piece->space, i};
    uint64_t target = piece->position + piece->size + (uint64_t)(int64_t)piece->relative;
    if (flow_is_direct(piece->flow)) marks.items[marks.count++] = (Mark){target, piece->space, PROFILE_NONE};
  }
  VECTOR_RESERVE(&spare, marks.count);
  sort_by_word(&marks, &spare, false);
  sort_by_word(&marks, &spare, true);
  VECTOR_FREE(&spare);
  return marks;
}

static bool node_is(const Node *node, uint32_t offset, const uint8_t *bytes, Step step) {
  return node->offset == offset && node->step.length == step.length && memcmp(node->bytes, bytes, step.length) == 0;
}

static uint32_t add_node(Cutter *cutter, uint32_t offset, const uint8_t *bytes, Step step) {
  Spot *end = &cutter->spots.items[offset + step.length];
  end->is_break |= end->has_end || step.flow != FLOW_NONE;
  end->has_end = true;
  cutter->nodes.items[cutter->nodes.count] = (Node){.bytes = bytes, .offset = offset, .step = step};
  return (uint32_t)cutter->nodes.count++;
}

static uint32_t intern_node(Cutter *cutter, uint32_t offset, const uint8_t *bytes, Step step) {
  Spot *spot = &cutter->spots.items[offset];
  if (!spot->node) spot->node = add_node(cutter, offset, bytes, step) + 1;
  const Node *first = &cutter->nodes.items[spot->node - 1];
  if (first->bytes == bytes || node_is(first, offset, bytes, step)) return spot->node - 1;

  uint64_t key = hash_bytes(bytes, step.length) + ((uint64_t)offset << 16);
  for (uint64_t number; (number = map_get(&cutter->versions, key)); key++)
    if (node_is(&cutter->nodes.items[number - 1], offset, bytes, step)) return (uint32_t)number - 1;
  uint32_t node = add_node(cutter, offset, bytes, step);
  map_put(&cutter->versions, key, node + 1);
  spot->is_break = true;
  return node;
}

static void take_apart(Cutter *cutter, const Piece *piece) {
  VECTOR_RESERVE(&cutter->nodes, cutter->nodes.count + piece->instruction_count);
  VECTOR_RESERVE(&cutter->visits, cutter->visits.count + piece->instruction_count);
  uint32_t *visits = cutter->visits.items + cutter->visits.count;
  const Step *steps = piece_steps(piece);
  uint32_t offset = (uint32_t)(piece->position - cutter->start.position);
  for (uint32_t i = 0, at = 0; i < piece->instruction_count; at += steps[i++].length)
    visits[i] = intern_node(cutter, offset + at, piece->bytes + at, steps[i]);
  cutter->visits.count += piece->instruction_count;
  cutter->nodes.items[visits[0]].starts_piece = true;
  cutter->nodes.items[visits[piece->instruction_count - 1]].ends_piece = true;
}

static const Stretch *stretch_at(Cutter *cutter, uint32_t offset) {
  Location location = {cutter->start.position + offset, cutter->start.space};
  if (location.space != cutter->stretch_start.space || location.position < cutter->stretch_start.position ||
      location.position >= cutter->stretch.end) {
    pthread_mutex_lock(cutter->functions_lock);
    cutter->stretch = functions_claim(cutter->functions, location);
    pthread_mutex_unlock(cutter->functions_lock);
    cutter->stretch_start = location;
  }
  return &cutter->stretch;
}

static Atom *start_atom(Cutter *cutter, Node *node, bool is_joined) {
  const Stretch *stretch = stretch_at(cutter, node->offset);
  uint64_t address = cutter->start.position + node->offset + stretch->bias;
  VECTOR_PUSH(&cutter->atoms.all, (Atom){address, node->bytes, stretch->draft, .is_joined = is_joined});
  node->atom = (uint32_t)cutter->atoms.all.count;
  return &cutter->atoms.all.items[node->atom - 1];
}

// A piece that holds an atom's first instruction holds it all, so the atom's bytes can be that piece's.
static void place_chain(Cutter *cutter, Node *node) {
  for (Atom *atom = start_atom(cutter, node, false);;) {
    node->is_placed = true;
    atom->size += node->step.length;
    atom->instruction_count++;
    atom->is_conditional = flow_is_conditional(node->step.flow);
    uint32_t end = node->offset + node->step.length;
    const Spot *spot = &cutter->spots.items[end];
    if (spot->is_break || !spot->node || stretch_at(cutter, end)->draft != atom->draft) return;
    Node *next = &cutter->nodes.items[spot->node - 1];
    if (node->ends_piece || next->starts_piece) atom = start_atom(cutter, next, true);
    node = next;
  }
}

static void list_parts(Cutter *cutter, const Mark *marks, size_t count) {
  Atoms *atoms = &cutter->atoms;
  VECTOR_RESERVE(&atoms->parts, atoms->parts.count + cutter->visits.count);
  const uint32_t *visit = cutter->visits.items;
  for (size_t i = 0; i < count; i++) {
    if (marks[i].piece == PROFILE_NONE) continue;
    size_t first = atoms->parts.count;
    for (const uint32_t *end = visit + cutter->pieces->all.items[marks[i].piece].instruction_count; visit < end;) {
      uint32_t atom = cutter->nodes.items[*visit].atom - 1;
      atoms->parts.items[atoms->parts.count++] = atom;
      visit += atoms->all.items[atom].instruction_count;
    }
    VECTOR_PUSH(&atoms->of_pieces,
                (PieceParts){marks[i].piece, (uint32_t)first, (uint32_t)(atoms->parts.count - first)});
  }
}

static void cut_tangled_cluster(Cutter *cutter, const Mark *marks, size_t count, size_t size) {
  cutter->nodes.count = cutter->visits.count = 0;
  map_free(&cutter->versions);
  VECTOR_RESERVE(&cutter->spots, size + 1);
  memset(cutter->spots.items, 0, (size + 1) * sizeof(Spot));
  for (size_t i = 0; i < count; i++) {
    if (marks[i].piece == PROFILE_NONE)
      cutter->spots.items[marks[i].position - marks->position].is_break = true;
    else
      take_apart(cutter, &cutter->pieces->all.items[marks[i].piece]);
  }
  // Pieces came in order, so a node was made after any that is joined to its start.
  VECTOR_EACH(node, &cutter->nodes) {
    if (!node->is_placed) place_chain(cutter, node);
  }
  list_parts(cutter, marks, count);
}

static void set_bit(uint64_t *bits, uint64_t index) { bits[index / 64] |= UINT64_C(1) << index % 64; }

// There must be one.
static uint32_t bit_after(const uint64_t *bits, uint32_t index) {
  index++;
  uint64_t word = bits[index / 64] >> index % 64;
  for (; !word; word = bits[index / 64]) index = (index | 63) + 1;
  return index + (uint32_t)__builtin_ctzll(word);
}

static void mark_cuts(Cutter *cutter, const Mark *marks, size_t count, size_t size) {
  size_t words = size / 64 + 1;
  uint64_t *cuts = memset(VECTOR_RESERVE(&cutter->cuts, words), 0, words * sizeof *cuts);
  uint64_t *breaks = memset(VECTOR_RESERVE(&cutter->breaks, words), 0, words * sizeof *breaks);
  set_bit(breaks, 0);
  for (const Mark *mark = marks; mark < marks + count; mark++) {
    const Piece *piece = mark->piece == PROFILE_NONE ? NULL : &cutter->pieces->all.items[mark->piece];
    uint64_t start = mark->position - marks->position, end = start + (piece ? piece->size : 0);
    set_bit(cuts, start);
    set_bit(cuts, end);
    if (!piece || piece->flow != FLOW_NONE) set_bit(breaks, end);
  }
}

// Adds the atom, or checks the one that an earlier piece has added. False if the cluster is not plain.
static bool meet_atom(Cutter *cutter, uint32_t index, uint32_t offset, Atom atom) {
  Atom *all = cutter->atoms.all.items;
  if (index < cutter->atoms.all.count)
    return all[index].instruction_count == atom.instruction_count &&
           memcmp(all[index].bytes, atom.bytes, atom.size) == 0;
  const Stretch *stretch = stretch_at(cutter, offset);
  atom.address = cutter->start.position + offset + stretch->bias;
  atom.draft = stretch->draft;
  atom.is_joined = !(cutter->breaks.items[offset / 64] >> offset % 64 & 1) && all[index - 1].draft == atom.draft;
  VECTOR_PUSH(&cutter->atoms.all, atom);
  return stretch->end >= cutter->start.position + offset + atom.size;
}

// `index` is that of the atom at its start.
static bool cut_plain_piece(Cutter *cutter, uint32_t piece_index, uint32_t index) {
  const Piece *piece = &cutter->pieces->all.items[piece_index];
  const Step *steps = piece_steps(piece);
  Atoms *atoms = &cutter->atoms;
  uint32_t start = (uint32_t)(piece->position - cutter->start.position), first = (uint32_t)atoms->parts.count;
  for (uint32_t at = 0, done = 0; at < piece->size; index++) {
    uint32_t end = bit_after(cutter->cuts.items, start + at) - start, reached = at, count = 0;
    if (end == piece->size) {
      reached = end;
      count = piece->instruction_count - done;
    }
    while (reached < end) reached += steps[done + count++].length;
    Atom atom = {.bytes = piece->bytes + at,
                 .size = (uint16_t)(end - at),
                 .instruction_count = (uint16_t)count,
                 .is_conditional = end == piece->size && flow_is_conditional(piece->flow)};
    if (reached != end || !meet_atom(cutter, index, start + at, atom)) return false;
    VECTOR_PUSH(&atoms->parts, index);
    at = end;
    done += count;
  }
  VECTOR_PUSH(&atoms->of_pieces, (PieceParts){piece_index, first, (uint32_t)atoms->parts.count - first});
  return !piece->has_inner_flow;
}

static bool cut_plain_cluster(Cutter *cutter, const Mark *marks, size_t count, size_t size) {
  mark_cuts(cutter, marks, count, size);
  uint32_t index = (uint32_t)cutter->atoms.all.count;
  uint64_t position = marks->position;
  for (const Mark *mark = marks; mark < marks + count; mark++) {
    if (mark->piece == PROFILE_NONE) continue;
    while (position < mark->position) position += cutter->atoms.all.items[index++].size;
    if (!cut_plain_piece(cutter, mark->piece, index)) return false;
  }
  return true;
}

static void cut_cluster(Cutter *cutter, const Mark *marks, size_t count, size_t size) {
  Atoms *atoms = &cutter->atoms, before = *atoms;
  cutter->start = (Location){marks->position, marks->space};
  if (cut_plain_cluster(cutter, marks, count, size)) return;
  atoms->all.count = before.all.count;
  atoms->parts.count = before.parts.count;
  atoms->of_pieces.count = before.of_pieces.count;
  cut_tangled_cluster(cutter, marks, count, size);
}

// Pieces lie in the order of their translation, so in this order nearly each is a miss in the cache.
static void prefetch_ahead(const Pieces *pieces, const Marks *marks, size_t index) {
  enum { DISTANCE = 16 };
  if (index + 2 * DISTANCE >= marks->count) return;
  uint32_t near = marks->items[index + DISTANCE].piece, far = marks->items[index + 2 * DISTANCE].piece;
  if (far != PROFILE_NONE) __builtin_prefetch(&pieces->all.items[far]);
  if (near != PROFILE_NONE) __builtin_prefetch(pieces->all.items[near].bytes);
}

// Returns the index after the cluster that goes on from `first`, and raises `end` to the position where it ends.
static size_t span_cluster(const Pieces *pieces, const Marks *marks, size_t first, uint64_t *end) {
  size_t next = first;
  for (; next < marks->count; next++) {
    const Mark *mark = &marks->items[next];
    if (mark->space != marks->items[first].space || mark->position > *end) break;
    prefetch_ahead(pieces, marks, next);
    if (mark->piece == PROFILE_NONE) continue;
    const Piece *piece = &pieces->all.items[mark->piece];
    if (piece->position + piece->size > *end) *end = piece->position + piece->size;
  }
  return next;
}

static void cut_clusters(void *argument) {
  Cutter *cutter = argument;
  for (size_t first = 0, next; first < cutter->marks.count; first = next) {
    const Mark *start = &cutter->marks.items[first];
    uint64_t end = start->position;
    next = span_cluster(cutter->pieces, &cutter->marks, first, &end);
    if (end > start->position) cut_cluster(cutter, start, next - first, end - start->position);
  }
  VECTOR_FREE(&cutter->cuts);
  VECTOR_FREE(&cutter->breaks);
  VECTOR_FREE(&cutter->nodes);
  VECTOR_FREE(&cutter->spots);
  VECTOR_FREE(&cutter->visits);
  map_free(&cutter->versions);
}

// An index near the middle at which a cluster starts, or the count.
static size_t find_middle(const Pieces *pieces, const Marks *marks) {
  if (marks->count < MANY_MARKS) return marks->count;
  uint64_t end;  // no earlier piece reaches beyond it
  if (__builtin_add_overflow(marks->items[marks->count / 2].position, UINT16_MAX, &end)) return marks->count;
  return span_cluster(pieces, marks, marks->count / 2, &end);
}

static void append_atoms(Atoms *atoms, Atoms *more) {
  VECTOR_EACH(piece, &more->of_pieces) {
    VECTOR_PUSH(&atoms->of_pieces,
                (PieceParts){piece->piece, piece->first + (uint32_t)atoms->parts.count, piece->count});
  }
  VECTOR_EACH(part, &more->parts) VECTOR_PUSH(&atoms->parts, *part + (uint32_t)atoms->all.count);
  VECTOR_EACH(atom, &more->all) VECTOR_PUSH(&atoms->all, *atom);
  atoms_free(more);
}

static void reserve_atoms(Atoms *atoms, size_t mark_count) {
  VECTOR_RESERVE(&atoms->of_pieces, mark_count);
  VECTOR_RESERVE(&atoms->all, mark_count);
  VECTOR_RESERVE(&atoms->parts, mark_count);
}

Atoms atoms_make(const Pieces *pieces, Functions *functions) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  Marks marks = sorted_marks(pieces);
  size_t middle = find_middle(pieces, &marks);
  Cutter low = {pieces, functions, &lock, .marks = {marks.items, middle, 0}, .stretch_start.space = PROFILE_NONE};
  low.atoms.piece_count = pieces->all.count;
  Cutter high = low;
  high.marks = (Marks){marks.items + middle, marks.count - middle, 0};
  reserve_atoms(&low.atoms, marks.count);
  reserve_atoms(&high.atoms, high.marks.count);

  Job job;
  job_start(&job, cut_clusters, &high, high.marks.count);
  cut_clusters(&low);
  job_finish(&job);
  VECTOR_FREE(&marks);
  append_atoms(&low.atoms, &high.atoms);
  return low.atoms;
}

void atoms_free(Atoms *atoms) {
  VECTOR_FREE(&atoms->all);
  VECTOR_FREE(&atoms->parts);
  VECTOR_FREE(&atoms->of_pieces);
}
