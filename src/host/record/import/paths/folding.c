// Decides which of the engine's nodes are frames.
#include "import/paths/folding.h"

#include <string.h>

static const PathEdge unknown_edge = {.caller = PROFILE_NONE, .callee = PROFILE_NONE, .kind = EDGE_START};

static uint32_t intern_edge(Folding *folding, PathEdge edge) {
  const uint64_t words[] = {edge.site, (uint64_t)edge.caller << 32 | edge.callee, edge.kind};
  uint64_t key = hash_bytes(words, sizeof words);
  for (uint64_t index; (index = map_get(&folding->edge_numbers, key)); key++) {
    const PathEdge *known = &folding->paths.edges.items[index];
    if (known->site == edge.site && known->caller == edge.caller && known->callee == edge.callee &&
        known->kind == edge.kind)
      return (uint32_t)index;
  }
  map_put(&folding->edge_numbers, key, folding->paths.edges.count);
  VECTOR_PUSH(&folding->paths.edges, edge);
  return (uint32_t)folding->paths.edges.count - 1;
}

static uint32_t function_at(Functions *functions, Location location, uint64_t *address) {
  return location.space == PROFILE_NONE ? PROFILE_NONE : functions_find_exported(functions, location, address);
}

// The dynamic linker is usually stripped, so its resolver is known by its last instruction, `jmp r11`.
static bool ends_resolver(const Space *space, uint64_t site) {
  if (!space->binary || strncmp(binary_name(space->binary), "ld-", 3) != 0) return false;
  size_t available;
  const uint8_t *bytes = binary_bytes_at(space->binary, site, &available);
  enum { JUMP_BYTES = 3, BND_PREFIX = 0xf2 };
  return bytes && available > JUMP_BYTES && memcmp(bytes + (*bytes == BND_PREFIX), "\x41\xff\xe3", JUMP_BYTES) == 0;
}

// In a stripped binary, the unwind table can show that code is a cold part, though not of what.
static bool is_cold(const Space *space, const ProfileFunction *function) {
  if (function->naming != NAMED_BY_UNWIND_TABLE || !space->binary) return function->parent != PROFILE_NONE;
  const Function *found = binary_function_at(space->binary, function->address);
  return found && found->flags & FUNCTION_COLD;
}

static EdgeKind kind_of(const Transfer *transfer) {
  if (transfer->kind == RAW_EDGE_CALL) return EDGE_CALL;
  if (transfer->kind != RAW_EDGE_TAIL_CALL && transfer->kind != RAW_EDGE_JUMP) return EDGE_START;
  return transfer->to_entry ? EDGE_TAIL_CALL : EDGE_JUMP;
}

static Transfer interpret(Folding *folding, Functions *functions, const TreeEdge *raw) {
  const Space *spaces = functions->spaces->all.items;
  uint64_t site = 0, target = 0;
  uint32_t caller = function_at(functions, raw->site, &site);
  Transfer transfer = {.callee = function_at(functions, raw->callee, &target),
                       .kind = (uint8_t)raw->kind,
                       .to_entry = raw->kind != RAW_EDGE_JUMP};
  if (transfer.callee != PROFILE_NONE) {
    const ProfileFunction *callee = &functions->sources.profile->functions.items[transfer.callee];
    transfer.to_cold_part = raw->kind != RAW_EDGE_CALL && is_cold(&spaces[raw->callee.space], callee);
    if (callee->naming != NAMED_BY_ADDRESS && callee->naming != NAMED_BY_PERF_MAP)
      transfer.to_entry = target == callee->address && !transfer.to_cold_part;
    if (callee->parent != PROFILE_NONE) {
      transfer.callee = callee->parent;
      transfer.to_cold_part = transfer.to_entry = false;
    }
  }
  // The dynamic linker loads rsp as it starts the program, but stays on the same stack.
  const Binary *binary = transfer.callee == PROFILE_NONE ? NULL : spaces[raw->callee.space].binary;
  if (raw->kind == RAW_EDGE_STACK && binary && target == binary_entry(binary)) transfer.kind = RAW_EDGE_START;
  if (caller == PROFILE_NONE) site = 0;
  transfer.binds =
      caller != PROFILE_NONE && raw->kind != RAW_EDGE_CALL && ends_resolver(&spaces[raw->site.space], site);
  transfer.edge = intern_edge(folding, (PathEdge){site, caller, transfer.callee, kind_of(&transfer)});
  return transfer;
}

Folding folding_new(const Trees *trees, Functions *functions) {
  size_t node_count = 1;
  VECTOR_EACH(tree, &trees->all) node_count += tree->nodes.count;
  Folding folding = {.trees = trees, .trie = trie_new(node_count)};
  VECTOR_RESERVE(&folding.frames, node_count);
  VECTOR_PUSH(&folding.frames, (FoldedFrame){.function = PROFILE_NONE});
  VECTOR_PUSH(&folding.paths.edges, unknown_edge);
  folding.transfers = memory_zeroed(trees->edges.count + 1, sizeof *folding.transfers);
  folding.transfers[0] =
      (Transfer){intern_edge(&folding, unknown_edge), PROFILE_NONE, RAW_EDGE_START, .to_entry = true};
  for (size_t i = 0; i < trees->edges.count; i++)
    folding.transfers[i + 1] = interpret(&folding, functions, &trees->edges.items[i]);
  return folding;
}

void folding_free(Folding *folding) {
  paths_free(&folding->paths);
  map_free(&folding->edge_numbers);
  free(folding->transfers);
  trie_free(&folding->trie);
  VECTOR_FREE(&folding->frames);
}

static uint32_t child(Folding *folding, uint32_t parent, uint32_t edge, uint32_t function) {
  uint32_t depth = folding->frames.items[parent].depth + 1;
  if (depth > PATHS_MAX_DEPTH) return parent;
  uint32_t node = trie_child(&folding->trie, parent, edge);
  if (node == folding->frames.count) VECTOR_PUSH(&folding->frames, (FoldedFrame){function, depth});
  return node;
}

uint32_t folding_unknown(Folding *folding) { return child(folding, 0, folding->transfers[0].edge, PROFILE_NONE); }

static PathEdge edge_to(const Folding *folding, uint32_t node) {
  return folding->paths.edges.items[folding->trie.nodes.items[node].label];
}

static Placement place_call(Folding *folding, uint32_t parent, const Transfer *transfer) {
  if (transfer->callee == PROFILE_NONE || transfer->callee != folding->frames.items[parent].function) {
    uint32_t node = child(folding, parent, transfer->edge, transfer->callee);
    return (Placement){.frame = node, .called = node};
  }
  if (!transfer->to_entry) return (Placement){.frame = parent};
  PathEdge edge = folding->paths.edges.items[transfer->edge];
  edge.kind = EDGE_RECURSION;
  return (Placement){.frame = parent, .called = child(folding, parent, intern_edge(folding, edge), edge.callee)};
}

// A jump back into a function that was itself left by a jump ends the detour.
static Placement place_jump(Folding *folding, uint32_t parent, const Transfer *transfer) {
  if (transfer->to_cold_part && parent) return (Placement){.frame = parent};
  for (uint32_t node = parent; node; node = folding->trie.nodes.items[node].parent) {
    if (folding->frames.items[node].function == transfer->callee) return (Placement){.frame = node};
    uint32_t kind = edge_to(folding, node).kind;
    if (kind != EDGE_TAIL_CALL && kind != EDGE_JUMP) break;
  }
  return (Placement){.frame = child(folding, parent, transfer->edge, transfer->callee)};
}

// The function is called from where the resolver was, just as it will be from now on.
static Placement place_bound(Folding *folding, uint32_t resolver, const Transfer *transfer) {
  PathEdge edge = edge_to(folding, resolver);
  edge.callee = transfer->callee;
  Transfer direct = {intern_edge(folding, edge), edge.callee, .to_entry = true};
  return place_call(folding, folding->trie.nodes.items[resolver].parent, &direct);
}

static Placement place_under_marker(Folding *folding, uint32_t parent, const Transfer *transfer, EdgeKind kind) {
  PathEdge edge = unknown_edge;
  edge.kind = kind;
  uint32_t marker = child(folding, parent, intern_edge(folding, edge), PROFILE_NONE);
  uint32_t node = child(folding, marker, transfer->edge, transfer->callee);
  return (Placement){node, kind == EDGE_STACK && !transfer->to_entry ? 0 : node, marker};
}

uint32_t folding_find_transfer(const Folding *folding, uint32_t edge) {
  uint64_t number = map_get(&folding->trees->edges_by_id, edge);
  if (!number) raw_reader_note_damage(folding->trees->reader, "a call's record is lost");
  return (uint32_t)number;
}

Placement folding_place(Folding *folding, uint32_t parent, const Transfer *transfer) {
  switch (transfer->kind) {
    case RAW_EDGE_TAIL_CALL:
    case RAW_EDGE_JUMP:
      if (transfer->binds && parent) return place_bound(folding, parent, transfer);
      return (transfer->to_entry ? place_call : place_jump)(folding, parent, transfer);
    case RAW_EDGE_SIGNAL:
      return place_under_marker(folding, parent, transfer, EDGE_SIGNAL);
    case RAW_EDGE_STACK:
      return place_under_marker(folding, parent, transfer, EDGE_STACK);
    default:
      return place_call(folding, parent, transfer);
  }
}
