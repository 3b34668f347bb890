// Symbols may divide what was one function, where the unwind table said nothing. A call site then goes to the part
// that holds it. A callee is known from a direct call's target, or else from the calls that it made.
#include "import/names/renumber_paths.h"

#include "base/map.h"
#include "base/search.h"
#include "x86/decode.h"

// The C library's start-up code is divided in every program, and runs fewer than this.
enum { NOTABLE_INSTRUCTIONS = 100 };

// The new functions that an old one became.
typedef struct {
  uint32_t first, end;
} Parts;

static Parts parts_of(const Profile *profile, const ProfileFunction *old, uint32_t first) {
  const ProfileFunction *functions = profile->functions.items;
  if (functions[first].address == old->address && functions[first].size == old->size) return (Parts){first, first + 1};
  size_t end = SEARCH(i, first + 1, profile->functions.count,
                      functions[i].module == old->module && functions[i].address - old->address < old->size);
  return (Parts){first, (uint32_t)end};
}

static uint32_t part_at(const Profile *profile, Parts parts, uint64_t address) {
  return (uint32_t)SEARCH(i, parts.first + 1, parts.end, profile->functions.items[i].address <= address) - 1;
}

// Where the edge's instruction leads, if that is written in it and lies in the old callee; else 0.
static uint64_t direct_target(const Profile *profile, const PathEdge *edge, const ProfileFunction *callee,
                              Decoder *decoder) {
  if (edge->caller == PROFILE_NONE || profile->functions.items[edge->caller].module != callee->module) return 0;
  uint32_t index = profile_block_at(profile, &profile->functions.items[edge->caller], edge->site);
  if (index == PROFILE_NONE) return 0;
  const ProfileBlock *block = &profile->blocks.items[index];
  size_t at = edge->site - block->address;
  Instruction instruction;
  if (decode(decoder, block->bytes + at, block->size - at, &instruction) != DECODE_OK) return 0;
  uint64_t target = flow_is_direct(instruction.flow) ? instruction_target(&instruction, edge->site) : 0;
  return target - callee->address < callee->size ? target : 0;
}

static void warn_of_division(Profile *profile, const ProfileFunction *old) {
  char *text = memory_format(
      "%s was one function when it was recorded, so call paths within it are not exact; record with --debug-dir",
      old->names.name);
  VECTOR_PUSH(&profile->warnings, arena_string(&profile->arena, text));
  free(text);
}

// Returns, for each edge, the parts among which its callee is still to be found; none if it is known.
static Parts *renumber_edges(Profile *profile, Paths *paths, const ProfileFunction *old, const uint32_t *successors) {
  Parts *doubts = memory_zeroed(paths->edges.count, sizeof *doubts);
  Decoder *decoder = decoder_new();
  const ProfileFunction *divided = NULL;
  VECTOR_EACH(edge, &paths->edges) {
    if (edge->caller != PROFILE_NONE)
      edge->caller = part_at(profile, parts_of(profile, &old[edge->caller], successors[edge->caller]), edge->site);
    if (edge->callee == PROFILE_NONE) continue;
    const ProfileFunction *callee = &old[edge->callee];
    Parts parts = parts_of(profile, callee, successors[edge->callee]);
    edge->callee = parts.first;
    if (parts.end - parts.first == 1) continue;
    if (!divided || callee->instructions > divided->instructions) divided = callee;
    uint64_t target = direct_target(profile, edge, callee, decoder);
    edge->callee = target ? part_at(profile, parts, target) : PROFILE_NONE;
    if (!target) doubts[edge - paths->edges.items] = parts;
    if (edge->kind == EDGE_RECURSION && edge->callee != edge->caller) edge->kind = EDGE_CALL;
  }
  if (divided && divided->instructions > NOTABLE_INSTRUCTIONS) warn_of_division(profile, divided);
  decoder_free(decoder);
  return doubts;
}

static void mark_jumped_to(const Profile *profile, Parts parts, const ProfileBlock *block, Decoder *decoder,
                           bool *is_called) {
  Instruction last = {0};
  size_t at = 0;
  while (at < block->size && decode(decoder, block->bytes + at, block->size - at, &last) == DECODE_OK)
    at += last.length;
  uint64_t target = instruction_target(&last, block->address + at - last.length);
  uint32_t part = part_at(profile, parts, target);
  if (last.flow == FLOW_JUMP && part != block->function && target == profile->functions.items[part].address)
    is_called[part] = true;
}

// The part that ran and that no known call or jump leads to, if there is just one.
static uint32_t only_uncalled(const Profile *profile, Parts parts, bool *is_called) {
  Decoder *decoder = decoder_new();
  for (uint32_t i = profile->functions.items[parts.first].first_block;
       i < profile->blocks.count && profile->blocks.items[i].function < parts.end; i++)
    mark_jumped_to(profile, parts, &profile->blocks.items[i], decoder, is_called);
  decoder_free(decoder);
  uint32_t found = PROFILE_NONE;
  for (uint32_t i = parts.first; i < parts.end; i++) {
    if (!profile->functions.items[i].instructions || is_called[i]) continue;
    if (found != PROFILE_NONE) return PROFILE_NONE;
    found = i;
  }
  return found;
}

static void settle_doubts(const Profile *profile, Paths *paths, const Parts *doubts) {
  bool *is_called = memory_zeroed(profile->functions.count, sizeof *is_called);
  VECTOR_EACH(edge, &paths->edges) {
    if (edge->callee != PROFILE_NONE) is_called[edge->callee] = true;
  }
  for (uint32_t i = 1; i < paths->nodes.count; i++) {
    uint32_t caller = paths_edge(paths, i)->caller, outer = paths->nodes.items[paths->nodes.items[i].parent].edge;
    if (caller < doubts[outer].first || caller >= doubts[outer].end || is_called[caller]) continue;
    paths->edges.items[outer].callee = caller;
    is_called[caller] = true;
  }
  Map answers = {0};  // by the first part: a function, or PROFILE_NONE, plus one
  for (size_t i = 0; i < paths->edges.count; i++) {
    if (paths->edges.items[i].callee != PROFILE_NONE || !doubts[i].end) continue;
    if (!map_get(&answers, doubts[i].first))
      map_put(&answers, doubts[i].first, (uint64_t)only_uncalled(profile, doubts[i], is_called) + 1);
    paths->edges.items[i].callee = (uint32_t)(map_get(&answers, doubts[i].first) - 1);
  }
  map_free(&answers);
  free(is_called);
}

void renumber_paths(Profile *profile, Paths *paths, const ProfileFunction *old, const uint32_t *successors) {
  Parts *doubts = renumber_edges(profile, paths, old, successors);
  settle_doubts(profile, paths, doubts);
  free(doubts);
  paths_store(profile, paths);
}

void renumber_contexts(Profile *profile, Contexts *contexts, const ProfileFunction *old, const uint32_t *successors) {
  VECTOR_EACH(context, &contexts->all) {
    uint32_t function = context->function;
    if (function != PROFILE_NONE)
      context->function = part_at(profile, parts_of(profile, &old[function], successors[function]), context->address);
  }
  contexts_store(profile, contexts);
}
